"""Versions of a catalogue or a model: folders, of which a symbolic link names the current one."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from shutil import rmtree

import msgspec
from filelock import FileLock

from dlocrl import files

KEPT_PREDECESSORS = 2
_RECORD = "version.json"


class _Record(msgspec.Struct):
    version: str
    previous: str | None


@dataclass(frozen=True)
class Versions:
    root: Path
    runs: Path

    @property
    def link(self) -> Path:
        return self.root / "current"

    def current(self) -> str | None:
        # Read through the link, since some ways of copying a workspace turn it into a folder.
        record = _read_record(self.link)
        return record.version if record else None

    def previous(self, version: str) -> str | None:
        """The version that was current until this one was published, if it is still kept."""
        record = _read_record(self.path(version))
        return record.previous if record and record.previous in self.all() else None

    def path(self, version: str) -> Path:
        return self.root / version

    def all(self) -> list[str]:
        """Published versions, oldest first. After a rollback the last is not the current one."""
        return sorted(path.name for path in self.root.glob("[0-9]*") if path.is_dir())

    def newest(self) -> str | None:
        """The version last published, even if it was rolled back. Compare inputs with this one."""
        with self.lock():
            self._finish_publishing()
            return max(self.all(), default=None)

    def lock(self) -> FileLock:
        """Held by whoever decides on, or changes, the current version. One thread may take it again."""
        return files.lock(self.root / ".lock")

    def publish(self, finished: Path) -> str:
        """Move a finished folder in, make it current with one rename, and prune old versions."""
        with self.lock():
            self._finish_publishing()
            version = datetime.now(UTC).strftime("%Y%m%dT%H%M%S%f")
            (finished / _RECORD).write_bytes(msgspec.json.encode(_Record(version, self.current())))
            for path in finished.rglob("*"):
                files.flush(path)
            self._aim(version)
            finished.rename(self.path(version))
            self._finish_publishing()
            self.prune()
        return version

    def make_current(self, version: str) -> None:
        with self.lock():
            self._aim(version)
            self._finish_publishing()

    def prune(self) -> None:
        """Keep the current version, those it can be rolled back to, the newest, and any that a run uses."""
        with self.lock():
            kept = [self.current()]
            for _ in range(KEPT_PREDECESSORS):
                kept.append(kept[-1] and self.previous(kept[-1]))
            in_use = " ".join(run.name for run in self.runs.glob("*/*"))
            for version in self.all()[:-1]:
                if version not in kept and version not in in_use:
                    # Renamed first, so that a crash never leaves half a version under its own name.
                    self.path(version).rename(self.root / f".pruned-{version}")
            self.clear_pruned()

    def clear_pruned(self) -> None:
        with self.lock():
            for folder in self.root.glob(".pruned-*"):
                rmtree(folder)

    def _aim(self, version: str) -> None:
        (self.root / ".next").unlink(missing_ok=True)
        (self.root / ".next").symlink_to(version)

    def _finish_publishing(self) -> None:
        """Also run after a crash, which would otherwise leave a new version looking rolled back."""
        if (self.root / ".next").exists():
            if self.link.is_dir() and not self.link.is_symlink():
                rmtree(self.link)
            files.rename_between_reads(self.root / ".next", self.link, list(self.link.glob("*.parquet")))


def _read_record(folder: Path) -> _Record | None:
    path = folder / _RECORD
    return msgspec.json.decode(path.read_bytes(), type=_Record) if path.exists() else None
