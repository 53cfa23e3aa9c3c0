"""Writes messages into episodes, each a bag in the trainer's folder."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from psm_ros.core.errors import InputError
from psm_ros.data.align.clocks import JUMP_NS
from psm_ros.data.bags.mcap_folder import Kind, McapFolder
from psm_ros.data.messages.defaults import TWISTS
from psm_ros.runtime.recording.training_folder import TrainingFolder


class Recorder:
    def __init__(
        self, folder: TrainingFolder, commands: Collection[str], failed: Callable[[str], None]
    ) -> None:
        """`failed` is called when a write fails. That ends the episode, and keeps what it holds."""
        self._folder = folder
        self._commands = commands
        self._failed = failed
        self.bag: McapFolder | None = None  # the episode being written, or else the last one
        self.recording = False
        self._in_force: dict[str, tuple[Kind, bytes]] = {}
        self._unwritten: list[str] = []  # commands in force from before the episode
        self._last_ns: dict[str, int] = {}

    def start(self) -> Path:
        if self.recording and self.bag:
            raise InputError(f"already recording {self.bag.path}")
        try:
            self.bag = McapFolder(self._folder.new_episode())
        except OSError as error:
            raise InputError(f"cannot write in {self._folder.path}: {error.strerror}") from error
        self.recording = True
        self._unwritten = list(self._in_force)
        self._last_ns = {}
        return self.bag.path

    def stop(self) -> McapFolder:
        if not (self.recording and self.bag):
            raise InputError("not recording")
        with self._writing(self.bag):
            self.bag.close()
        self.recording = False
        return self.bag

    def discard(self) -> Path:
        """Set aside the episode being written, or else the last one. Returns where it is now."""
        if not self.bag:
            raise InputError("there is no new episode to discard")
        if self.recording:
            self.stop()
        try:
            path = self._folder.discard(self.bag.path)
        except OSError as error:
            raise InputError(f"cannot discard the episode: {error}") from error
        self.bag = None
        return path

    def write(self, topic: str, kind: Kind, data: bytes, receive_ns: int) -> None:
        # Bags are read in order of time, which would mix the runs around a simulator's reset.
        if self.recording and receive_ns < self._last_ns.get(topic, 0) - JUMP_NS:
            self._restart()
        self._last_ns[topic] = receive_ns
        if self.recording and self.bag:
            with self._writing(self.bag):
                while self._unwritten:
                    earlier = self._unwritten.pop()
                    held_kind, held = self._in_force[earlier]
                    self.bag.write(earlier, held_kind, receive_ns, held)
                self.bag.write(topic, kind, receive_ns, data)
        if topic in self._commands and kind.name not in TWISTS:  # which time out
            self._in_force[topic] = kind, data

    def flush(self) -> None:
        if self.recording and self.bag:
            with self._writing(self.bag):
                self.bag.flush()

    def _restart(self) -> None:
        self._in_force.clear()
        self.stop()
        try:
            self.start()
        except InputError as error:
            self._failed(f"Recording has stopped: {error}.")

    @contextmanager
    def _writing(self, bag: McapFolder) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            bag.abandon()
            self.recording = False
            self._failed(
                f"Recording has stopped: cannot write {bag.path}: {error.strerror}. "
                "What it holds can still be fitted."
            )
