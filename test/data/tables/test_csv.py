"""CSV logs as people save them."""

import json
import re

import numpy as np
import pytest
from support import bags, systems
from support.bags import frames_of
from support.cli import psm

from psm_ros import InputError
from psm_ros.workflows.survey import survey

READINGS, COMMANDS = systems.pendulum(400, 0)
TABLE = np.hstack([READINGS, np.roll(COMMANDS, -1, 0)]).round(5)


def text(name="time", time=lambda k: f"{k / 20:.2f}"):
    rows = [",".join([time(k), *(f"{x:.5f}" for x in row)]) for k, row in enumerate(TABLE)]
    return "\n".join([f"{name},angle,speed,u", *rows, ""])


CLEAN = text()
HEAD, _, BODY = CLEAN.partition("\n")
LINES = CLEAN.splitlines(True)


def saved(folder, content):
    (folder / "log.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / "log.csv"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n"),
        re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
        "\n" + CLEAN.replace("\n", "\n\n,,,\n", 50) + ",,,\n \n",
        "Pendulum, run 3\nTime,12:00\n\n" + CLEAN,
        "".join([*LINES[:200], "# paused\n", LINES[0], *LINES[200:]]),
        "".join([LINES[0], *LINES[:0:-1]]),
        CLEAN + "20.00,0.1",
        "".join(f"{k - 1 if k else ''},{line}" for k, line in enumerate(LINES)),
        "".join(f"{'ok' if k else 'note'},{k or 'seq'},{line}" for k, line in enumerate(LINES)),
        text("Time (ms)", lambda k: str(50 * k)),
        text("t", lambda k: str(50_000 * k)).replace("u\n", "u\nus,rad,rad/s,N m\n", 1),
        text("timestamp", lambda k: str(1_700_000_000_000 + 50 * k)),
        text("%time", lambda k: str(1_700_000_000 * 10**9 + 50_000_000 * k)),
        text("time", lambda k: str(k * 50_000)),
        text("timestamp", lambda k: str(468_000_000 + k * 50_000)),
        text("vicon time"),
        text("TimeUS", lambda k: str(k * 50_000)),
        text("sec,nanosec", lambda k: f"{1_700_000_000 + k // 20},{k % 20 * 50_000_000}"),
        text("t,motor_time,stamp_b", lambda k: f"{k / 20},{k / 20 + 9},{50 * k + 3}"),
        CLEAN.replace(",", " "),
        "# " + CLEAN.replace(",", "   ").replace("\n", "\n  "),
        text("time_s", lambda k: f"{k / 20 - 7:.2f}"),
        text("time", lambda k: f"2025-03-01T09:00:{k / 20:06.3f}Z"),
        text("Time", lambda k: f"9:00:{k / 20:06.3f}"),
    ],
    ids=lambda content: repr(content[:30]),
)
def test_however_it_is_saved_it_gives_the_same_frames(tmp_path, content):
    """A row's command is in force until the next row, whose readings it leads to."""
    path = saved(tmp_path, content)
    assert survey([path]).spec.period_s == 0.05
    np.testing.assert_allclose(frames_of(path), np.hstack([TABLE[1:, :2], TABLE[:-1, 2:]]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no line of names"),
        (BODY, "no line of names"),
        (HEAD, "no rows"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("\n1.00,", "\n1.00,oops"), "line 22: 'oops.* in column 'angle'"),
        (CLEAN.replace("\n1.00,", "\n,"), "line 22: '' in column 'time' is not a time"),
        (CLEAN.replace("\n1.00,", "\n1.00,7,"), "line 22 has 5 cells"),
        (CLEAN.replace("\n1.00,", "\n"), "line 22 has 3 cells"),
        (re.sub(r"-([\d.]+)", r"(\1)", CLEAN), r"'\(.*\)' in column .* is not a number"),
        (CLEAN.replace("speed", "angle"), "two columns are named 'angle'"),
        (CLEAN.replace(",", ";").replace(".", ",", 40), "both points and commas"),
        (re.sub(r",-?(\d)\.(\d+)\n", r',"1,00\1.\2"\n', CLEAN), "thousands separator"),
        (text("time", lambda k: "1.7E+09"), "more digits"),
        (text("time", lambda k: str(k * 7919 % 400)), "not in the order"),
        (text("time_s", lambda k: str(k * 50_000)), "check the unit"),
        (CLEAN.replace("time", "x"), "no time column among x, angle.*period_s"),
        (text("time_ns", lambda k: str(k + 1)), "past the limit of 100000 Hz"),
        ("time," + "x" * 2**21, "longer than the limit"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_doubtful_log_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        survey([saved(tmp_path, content)])


@pytest.mark.parametrize("row", [1, 200, 400])
@pytest.mark.parametrize("time", ["31536000", "-1e12", "1e30"])
def test_one_wild_time_costs_about_one_frame(tmp_path, row, time):
    lines = [*LINES[:row], time + LINES[row][LINES[row].index(",") :], *LINES[row + 1 :]]
    found = survey([saved(tmp_path, "".join(lines))])
    episodes = bags.episodes_of(found.recordings[0], found.spec)
    assert 397 <= max(e.steps for e in episodes) <= sum(e.steps for e in episodes) <= 400


@pytest.mark.parametrize(
    "spec",
    [
        "observations: [u, angle]\nactions: speed",
        "observations: {topic: readings, fields: [u, angle]}\n"
        "actions: {topic: commands, fields: speed}",
    ],
)
def test_a_spec_gives_columns_their_roles(tmp_path, spec):
    (tmp_path / "spec.yaml").write_text(spec)
    found = frames_of(saved(tmp_path, CLEAN), tmp_path / "spec.yaml")
    np.testing.assert_allclose(found, np.hstack([TABLE[1:, [2, 0]], TABLE[:-1, 1:2]]))


def test_fit_eval_and_replay(tmp_path):
    log, model = saved(tmp_path, CLEAN), tmp_path / "m.psm"
    psm("fit", log, "-o", model, "--quick")
    error = json.loads(psm("eval", model, log, "--json").stdout)["error"]
    assert error["model"] < 0.1 * error["hold"]
    psm("replay", model, log, "-o", tmp_path / "out")
    assert len(bags.read(tmp_path / "out", "/psm_filter/belief")) == 399
    assert "would be lost" in psm("fit", log, "-o", log, status=2).stderr


def test_a_log_with_topics_in_its_names_scores_as_the_bag_does(tmp_path, rover_bag, rover_model):
    spec, table = survey([rover_bag]).spec, frames_of(rover_bag)
    table[:-1, -2:] = table[1:, -2:]
    names = ",".join(["__time", *spec.observation_names, *spec.action_names]).replace(".", "/")
    rows = np.column_stack([0.05 * np.arange(len(table)), table])
    np.savetxt(tmp_path / "log.csv", rows, delimiter=",", header=names, comments="")
    from_log, from_bag = (
        json.loads(psm("eval", rover_model, path, "--json").stdout)["error"]
        for path in (tmp_path / "log.csv", rover_bag)
    )
    assert from_log == pytest.approx(from_bag, rel=0.02)
