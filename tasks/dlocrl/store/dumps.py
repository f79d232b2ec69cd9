"""Which inbox files are complete, and what identifies each: its content, never its name."""

import hashlib
import logging
import os
import stat
import time
from contextlib import suppress
from dataclasses import dataclass
from glob import glob
from pathlib import Path

from dlocrl.store.cache import cached, signature
from dlocrl.workspace import InboxName, Workspace

logger = logging.getLogger(__name__)

_PARTIAL_SUFFIXES = (".part", ".partial", ".filepart", ".crdownload", ".download", ".tmp")


@dataclass(frozen=True)
class Dump:
    path: Path
    name: str
    digest: str
    signature: str
    modified_ns: int

    def is_unchanged(self) -> bool:
        """Ask after reading: if the file has changed, what was read is not what `digest` names."""
        return self.path.exists() and signature(self.path) == self.signature


@dataclass(frozen=True)
class Inbox:
    dumps: list[Dump]
    """Complete files in name order. Of several with the same content, only the first."""
    copying: list[str]
    """Names of the files that are still being written."""


def scan_inbox(workspace: Workspace, name: InboxName) -> Inbox:
    """A file written moments ago is waited for, so that the command after a `cp` finds it."""
    paths = workspace.inbox_files(name)
    being_written = _open_for_writing() if paths else set()
    signatures, modified, last_write = {}, {}, 0.0
    for path in paths:
        with suppress(FileNotFoundError):
            status = path.stat()
            is_open = (status.st_dev, status.st_ino) in being_written
            if not is_open and path.suffix.lower() not in _PARTIAL_SUFFIXES:
                signatures[path], modified[path] = signature(path), status.st_mtime_ns
                last_write = max(last_write, min(status.st_mtime, status.st_ctime))
    settle = workspace.settings.inbox.settle_seconds
    settled_at = min(last_write, time.time()) + settle
    digests = cached(workspace, f"inbox-{name}", signatures, _digest, str)
    time.sleep(max(0, settled_at - time.time()))

    dumps: dict[str, Dump] = {}
    copying = []
    for path in paths:
        # A name that is not valid UTF-8 could not be stored.
        shown = os.fsencode(path.relative_to(workspace.inbox(name))).decode(errors="replace")
        dump = Dump(path, shown, digests[path], signatures[path], modified[path]) if path in digests else None
        if dump and dump.is_unchanged():
            dumps.setdefault(dump.digest, dump)
        elif path.exists():
            logger.warning("inbox/%s/%s is still being written, and is left for a later run", name, shown)
            copying.append(shown)
    return Inbox(list(dumps.values()), copying)


def has_too_many_bad_rows(workspace: Workspace, bad: int, records: int) -> bool:
    """One bad row, such as a cut-off last line, is never an alarm while the file has good ones."""
    return bad > max(workspace.settings.inbox.max_rejected_share * records, min(records - 1, 1))


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except PermissionError:
        # One such file must not hide the others. It is refused when its turn to be read comes.
        return f"unreadable-{signature(path)}"


def _open_for_writing() -> set[tuple[int, int]]:
    """The device and inode of each file that a visible process is writing, however long it has paused."""
    found = set()
    for link in glob("/proc/[0-9]*/fd/*"):  # noqa: PTH207 (Path.glob fails when a process ends meanwhile)
        with suppress(OSError):
            # Linux shows a descriptor's access mode as the permissions of its link.
            if os.lstat(link).st_mode & stat.S_IWUSR:
                target = Path(link).stat()
                found.add((target.st_dev, target.st_ino))
    return found
