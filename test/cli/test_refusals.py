"""Refused input gives status 2 and one line that names the cause."""

import pytest
from support import bags, systems
from support.cli import psm

import psm_ros


@pytest.fixture(scope="module")
def folder(tmp_path_factory, rover_bag, rover_model):
    folder = tmp_path_factory.mktemp("refusals")
    whole = (rover_bag / "bag.mcap").read_bytes()
    for name, content in {
        "good.mcap": whole,
        "good.psm": rover_model.read_bytes(),
        "empty.mcap": b"",
        "empty.psm": b"",
        "cut.mcap": whole[:100],
        "cut.psm": rover_model.read_bytes()[:5000],
        "noise.db3": b"noise" * 1000,
        "noise.bag": b"noise" * 1000,
        "topic.yaml": b"observations: [/imu/data]",
        "field.yaml": b"observations: [{topic: /odom, fields: [pose.x]}]",
    }.items():
        (folder / name).write_bytes(content)
    (folder / "nothing").mkdir()
    bags.write(folder / "silent", [])
    bags.write(folder / "short", bags.rover(25))
    bags.write(folder / "other", [row for row in bags.rover(50) if row[0] != "/odom"])
    psm_ros.fit(*systems.pendulum(200, 0), quick=True).save(folder / "arrays.psm")
    return folder


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fit absent", "bag absent does not exist"),
        ("fit nothing", "nothing is not a bag"),
        ("fit empty.mcap", "empty.mcap is empty"),
        ("inspect silent", "silent is empty"),
        ("fit cut.mcap", "cut.mcap is cut short"),
        ("fit noise.db3", "noise.db3 is corrupt"),
        ("inspect noise.bag", "noise.bag is corrupt"),
        ("fit short", "too little data: 25 frames"),
        ("fit good.mcap --spec topic.yaml", "no messages on /imu/data"),
        ("fit good.mcap --spec field.yaml", "unknown field 'pose.x'"),
        ("fit good.mcap --kind kalmann", "unknown kind"),
        ("fit good.mcap -o absent/m.psm", "folder absent does not exist"),
        ("fit good.mcap -o good.mcap", "would be lost"),
        ("inspect good.mcap --write-spec topic.yaml", "already exists"),
        ("eval absent.psm good.mcap", "absent.psm does not exist"),
        ("eval empty.psm good.mcap", "empty.psm is empty"),
        ("eval cut.psm good.mcap", "cut.psm is corrupt"),
        ("eval arrays.psm good.mcap", "fitted on arrays"),
        ("eval good.psm other", "no messages on /odom"),
        ("eval good.psm good.mcap --report good.psm", "would be lost"),
        ("eval good.psm short", "too little data"),
        ("replay good.psm good.mcap -o short", "already exists"),
        ("replay good.psm other -o out", "no messages on /odom"),
    ],
)
def test_refusal(folder, monkeypatch, command, cause):
    monkeypatch.chdir(folder)
    before = {path: path.stat().st_mtime_ns for path in folder.iterdir()}
    [line] = psm(*command.split(), status=2).stderr.splitlines()
    assert cause in line
    assert {path: path.stat().st_mtime_ns for path in folder.iterdir()} == before
