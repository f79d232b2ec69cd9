"""Versions of a catalogue or a model: folders, of which a symbolic link names the current one."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock


@dataclass(frozen=True)
class Versions:
    root: Path

    def current(self) -> str | None:
        link = self.root / "current"
        return link.readlink().name if link.is_symlink() else None

    def path(self, version: str) -> Path:
        return self.root / version

    def all(self) -> list[str]:
        """Published versions, oldest first."""
        return sorted(path.name for path in self.root.glob("[0-9]*"))

    def lock(self) -> FileLock:
        """Held by whoever decides on, or changes, the current version. One thread may take it again."""
        self.root.mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / ".lock", is_singleton=True)

    def publish(self, finished: Path) -> str:
        """Move a finished folder in, and make it current with one rename."""
        with self.lock():
            version = datetime.now(UTC).strftime("%Y%m%dT%H%M%S%f")
            finished.rename(self.path(version))
            link = self.root / ".next"
            link.unlink(missing_ok=True)
            link.symlink_to(version)
            link.replace(self.root / "current")
        return version
