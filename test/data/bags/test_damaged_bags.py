"""Bags as recorders really leave them."""

import shutil
import sqlite3
from contextlib import closing

import pytest
import zstandard
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer
from rosbags import rosbag2
from support import bags
from support.cli import psm

from psm_ros.data.bags import mcap_folder
from psm_ros.data.bags.bag import Bag
from psm_ros.data.bags.definitions import standard_types
from psm_ros.data.bags.writer import bag_writer

ROWS = bags.rover(300)


def contents(path):
    with Bag(path) as bag:
        return [(m.topic, m.receive_ns, bytes(m.data)) for m in bag.messages(bag.topics)], bag.notes


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return contents(bags.write(tmp_path_factory.mktemp("whole") / "bag", ROWS))[0]


@pytest.mark.parametrize("zeros", [0, 5000])
@pytest.mark.parametrize("compression", CompressionType)
def test_a_cut_file_gives_its_whole_messages_and_stays_as_it_is(
    tmp_path, whole, compression, zeros
):
    source, path = bags.write(tmp_path / "bag", ROWS) / "bag.mcap", tmp_path / "cut.mcap"
    with source.open("rb") as old, path.open("wb") as new:
        writer, channels = Writer(new, 20_000, compression), {}
        writer.start("ros2")
        for schema, channel, message in make_reader(old).iter_messages():
            if channel.id not in channels:
                known = writer.register_schema(schema.name, schema.encoding, schema.data)
                channels[channel.id] = writer.register_channel(channel.topic, "cdr", known)
            writer.add_message(channels[channel.id], message.log_time, message.data, 0)
        writer.finish()
    data = path.read_bytes()
    for share in (0.3, 0.5, 0.77, 0.9999):
        path.write_bytes(cut := data[: int(share * len(data))] + bytes(zeros))
        found, [note] = contents(path)
        assert found == whole[: len(found)]
        assert len(found) > (share - 0.15) * len(whole)
        assert f"first {len(found)} messages" in note
        assert path.read_bytes() == cut


def test_every_command_says_what_a_cut_bag_lost(tmp_path, rover_bag):
    bag = shutil.copytree(rover_bag, tmp_path / "bag")
    (bag / "bag.mcap").write_bytes((rover_bag / "bag.mcap").read_bytes()[:500_000])
    (bag / "metadata.yaml").write_bytes(b"")
    model = tmp_path / "m.psm"
    for words in (
        ("inspect", bag),
        ("fit", bag, "--quick", "-o", model),
        ("eval", model, bag),
        ("replay", model, bag, "-o", tmp_path / "out"),
    ):
        assert "bag.mcap is cut short" in psm(*words).stdout


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("mode", ["FILE", "MESSAGE"])
def test_zstd_with_and_without_metadata(tmp_path, whole, storage, mode):
    path = tmp_path / "bag"
    bags.write(path, ROWS, storage, compression=rosbag2.CompressionMode[mode])
    path = path.rename(tmp_path / "run #2 at 50%")
    assert contents(path) == (whole, [])
    (path / "metadata.yaml").unlink()
    assert contents(path) == (whole, [])
    if mode == "FILE":  # as `ros2 bag play` leaves it
        [packed] = path.iterdir()
        packed.with_suffix("").write_bytes(zstandard.open(packed).read())
        assert contents(path) == contents(packed) == (whole, [])


def test_messages_still_in_sqlites_journal_are_read(tmp_path, whole):
    path = bags.write(tmp_path / "bag", ROWS, "sqlite3") / "bag.db3"
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        late = database.execute("SELECT * FROM messages WHERE id > 600").fetchall()
        database.execute("DELETE FROM messages WHERE id > 600")
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("BEGIN")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", late)
        database.execute("COMMIT")
        crashed = shutil.copytree(path.parent, tmp_path / "crashed")
    before = {file: file.read_bytes() for file in crashed.iterdir()}
    assert contents(crashed)[0] == whole
    assert {file: file.read_bytes() for file in crashed.iterdir()} == before


def test_our_split_bags_open_elsewhere_and_a_lost_part_is_named(tmp_path, whole, monkeypatch):
    monkeypatch.setattr(mcap_folder, "SPLIT_BYTES", 25_000)
    with bag_writer(path := tmp_path / "bag", standard_types()) as write:
        for row in ROWS:
            write(*row)
    assert contents(path) == (whole, [])
    with rosbag2.Reader(path) as reader:
        assert [(c.topic, t, bytes(data)) for c, t, data in reader.messages()] == whole
        assert reader.message_count == len(whole)
    (path / "bag_10.mcap").unlink()
    found, [note] = contents(path)
    assert 0.85 * len(whole) < len(found) < len(whole)
    assert "bag_10.mcap is missing" in note
