import pytest

from psm_ros import InputError
from psm_ros.core.spec_file import read_spec, write_spec

CLEAN = """\
period_s: 0.05
observations:
  - topic: /imu
    fields: [angular_velocity.z]
actions:
  - topic: /cmd_vel
    timeout_s: 1.0
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "spec.yaml").write_bytes(text.encode(encoding))
        return read_spec(tmp_path / "spec.yaml")

    return read


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("period_s", "\ufeffperiod_s"),
        ("0.05", "5e-2"),
        ("0.05", "'0.05'"),
        ("1.0", "1"),
        ("/imu", "imu"),
        ("[angular_velocity.z]", "angular_velocity.z"),
        ("[angular_velocity.z]", "\n      angular_velocity.z:"),
    ],
)
def test_typed_variants_mean_the_same(read, old, new):
    assert read(CLEAN.replace(old, new)) == read(CLEAN)


def test_topics_alone_will_do(read):
    spec = read("observations: [/imu, /odom]\nactions: /cmd_vel")
    assert [source.topic for source in spec.sources] == ["/imu", "/odom", "/cmd_vel"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("timeout_s", "timeout"), "actions, entry 1.*Did you mean 'timeout_s'"),
        (CLEAN.replace("0.05", "0,05"), "period_s.*'0,05'"),
        (CLEAN.replace("0.05", "-1"), "period_s"),
        (CLEAN.replace("/cmd_vel", "/imu"), "/imu is listed more than once"),
        (CLEAN + "period_s: 1", "duplicate key"),
        (CLEAN.replace("  - topic: /imu", "\t- topic: /imu"), "not valid YAML"),
        ("", "must hold 'observations:'"),
        ("observations: " + "[" * 5000, "nested too deeply"),
        ("#" * 200_000, "larger than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_are_named(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_written_spec_reads_back(read, tmp_path):
    write_spec(read(CLEAN), tmp_path / "written.yaml")
    assert read_spec(tmp_path / "written.yaml") == read(CLEAN)
