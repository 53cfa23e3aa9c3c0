"""The trainer's folder: numbered episodes and models, of which none is ever deleted or replaced."""

import filecmp
import re
from pathlib import Path

from psm_ros.core.errors import InputError
from psm_ros.core.files.atomic import write_atomically

DISCARDED = "discarded"


class TrainingFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.latest = self.path / "latest.psm"  # a copy of the last model that was accepted
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make the folder {path}: {error.strerror}") from error

    def make_latest(self, model: Path) -> bool:
        """Copy a model to `latest`, unless that would lose a file of the user's own."""
        models = _numbered(self.path, "model").values()
        if self.latest.is_symlink() or (
            self.latest.exists() and not any(filecmp.cmp(self.latest, m, False) for m in models)
        ):
            return False
        write_atomically(self.latest, model.read_bytes())
        return True

    def episodes(self) -> list[Path]:
        return list(_numbered(self.path, "episode").values())

    def new_episode(self) -> Path:
        used = [*_numbered(self.path, "episode"), *_numbered(self.path / DISCARDED, "episode")]
        return self.path / f"episode_{max(used, default=0) + 1:04d}"

    def new_model(self) -> Path:
        return self.path / f"model_{max(_numbered(self.path, 'model'), default=0) + 1:04d}.psm"

    def discard(self, episode: Path) -> Path:
        (self.path / DISCARDED).mkdir(exist_ok=True)
        return episode.rename(self.path / DISCARDED / episode.name)


def _numbered(folder: Path, name: str) -> dict[int, Path]:
    found = ((re.fullmatch(rf"{name}_(\d+)", path.stem), path) for path in folder.glob(f"{name}_*"))
    return dict(sorted((int(match[1]), path) for match, path in found if match))
