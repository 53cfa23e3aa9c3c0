"""Finds the files of a bag, and opens each in whatever state it was left."""

import shutil
import sqlite3
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import apsw
import zstandard
from rosbags import rosbag1, rosbag2
from ruamel.yaml import YAML, YAMLError

from psm_ros.core.errors import InputError
from psm_ros.data.bags.scanned_mcap import ENCODINGS, ScannedMcap, is_cut

ROS1_SUFFIXES = (".bag", ".bag.active")
SUFFIXES = (".mcap", ".db3", *ROS1_SUFFIXES, ".mcap.zstd", ".db3.zstd")

FileReader = rosbag1.Reader | rosbag2.Reader | ScannedMcap


def bag_files(path: Path, notes: list[str]) -> list[Path]:
    """`path` is a folder, its metadata.yaml, or one file."""
    if not path.exists():
        raise InputError(f"bag {path} does not exist")
    folder = path.parent if path.name == "metadata.yaml" else path
    if not folder.is_dir() and not path.name.endswith(SUFFIXES):
        raise InputError(
            f"{path} is not a bag or a log: expected a folder, or a .mcap, .db3, .bag, .csv or "
            ".ulg file"
        )
    files = (_listed(folder, notes) or _found(folder)) if folder.is_dir() else [path]
    # A recorder that died just after a split leaves its last file with nothing in it.
    if not (filled := [file for file in files if file.stat().st_size]):
        raise InputError(f"bag {files[0]} is empty: the file has no bytes")
    notes += [f"{file} has no bytes, and is left out." for file in files if file not in filled]
    return filled


def _listed(folder: Path, notes: list[str]) -> list[Path]:
    """The files that metadata.yaml names, if it can be read. The files hold all else in it."""
    try:
        metadata = YAML(typ="safe").load(folder / "metadata.yaml")["rosbag2_bagfile_information"]
        listed = [folder / Path(name).name for name in metadata["relative_file_paths"]]
    except (OSError, YAMLError, KeyError, TypeError, RecursionError):
        return []
    if present := [file for file in listed if file.is_file()]:
        notes += [f"{file} is missing, and is left out." for file in listed if file not in present]
    return present


def _found(folder: Path) -> list[Path]:
    files = {file for file in folder.iterdir() if file.name.endswith(SUFFIXES)}
    files -= {file.with_name(file.name + ".zstd") for file in files}  # rosbag2 unpacks in place
    if not files:
        raise InputError(f"{folder} is not a bag: it holds no .mcap, .db3 or .bag file")
    # rosbag2 names the pieces of one split recording NAME_0, NAME_1 and so on.
    plain = sorted(Path(file.name.removesuffix(".zstd")) for file in files)
    names = {name.stem.rstrip("0123456789") + name.suffix for name in plain}
    suffix = plain[0].suffix
    if len(files) > 1 and (len(names) > 1 or suffix == ".bag"):
        raise InputError(f"{folder} holds several bags; name them, as in {folder}/*{suffix}")
    return sorted(files, key=lambda file: (len(file.name), file.name))


def open_file(file: Path, stack: ExitStack, notes: list[str]) -> FileReader:
    """The reader stays open until `stack` closes. The file is never changed."""
    name = file
    if file.suffix == ".zstd":
        file = _scratch(stack) / file.stem
        with zstandard.open(name) as packed, file.open("wb") as plain:
            shutil.copyfileobj(packed, plain)
    if file.name.endswith(ROS1_SUFFIXES):
        return _open_ros1(file, stack)
    if file.suffix == ".db3":
        return _open_sqlite(_with_journal_applied(file, _scratch(stack) / "bag.db3"), stack)
    if not (cut := is_cut(file)):
        with suppress(KeyError, UnicodeError):  # as a schema of an unusual encoding gives
            indexed = stack.enter_context(rosbag2.Reader(file))
            if all(chunk.message_index_offsets for chunk in indexed.storage.chunks):  # type: ignore[attr-defined]
                return indexed
    reader = ScannedMcap(file)
    if cut or not reader.is_whole:
        notes.append(f"{name} is cut short. {reader.loss}")
    return reader


def _open_ros1(file: Path, stack: ExitStack) -> FileReader:
    try:
        return stack.enter_context(rosbag1.Reader(file))
    except rosbag1.ReaderError as error:
        if "index" not in str(error):
            raise
        raise InputError(
            f"bag {file} is cut short, and has no index; run 'rosbag reindex' on it first"
        ) from error


def _open_sqlite(file: Path, stack: ExitStack) -> FileReader:
    """rosbags fails on a definition of unknown encoding, so a view hides those from it."""

    def hide_unknown(connection: apsw.Connection) -> None:
        connection.execute(
            "CREATE TEMP VIEW message_definitions AS "
            f"SELECT * FROM main.message_definitions WHERE encoding IN {ENCODINGS}"
        )

    with suppress(KeyError):
        return stack.enter_context(rosbag2.Reader(file))
    apsw.connection_hooks.append(hide_unknown)
    try:
        return stack.enter_context(rosbag2.Reader(file))
    finally:
        apsw.connection_hooks.remove(hide_unknown)


def _with_journal_applied(database: Path, copy: Path) -> Path:
    """rosbags ignores a journal, which after a crash holds the last messages.

    It also misreads a path with '#', '?' or '%' in it, so it always gets a plain name.
    """
    files = {end: Path(f"{database}{end}") for end in ("-wal", "-journal")}
    journals = [end for end, file in files.items() if file.is_file() and file.stat().st_size]
    if not journals:
        copy.symlink_to(database.resolve())
        return copy
    for end in ("", *journals):
        shutil.copyfile(f"{database}{end}", f"{copy}{end}")
    with closing(sqlite3.connect(copy)) as connection:
        connection.execute("PRAGMA journal_mode = DELETE")
    return copy


def _scratch(stack: ExitStack) -> Path:
    return Path(stack.enter_context(TemporaryDirectory(prefix="psm-")))
