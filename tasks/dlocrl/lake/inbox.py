"""Which inbox files are complete, and what identifies each: its content, never its name."""

import hashlib
import logging
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from dlocrl.lake.locations import Entry, Location, copy_file, describe, list_files, write_file

logger = logging.getLogger(__name__)

_PARTIAL_SUFFIXES = (".part", ".partial", ".filepart", ".crdownload", ".download", ".tmp")
# Beside a download: the record that `overturemaps` keeps of it, or its checksum.
_NOTE_SUFFIXES = (".state", ".md5", ".sha256")
_SYSTEM_NAMES = ("thumbs.db", "desktop.ini", "__macosx")


@dataclass(frozen=True)
class Dump:
    source: Location
    name: str
    digest: str
    entry: Entry
    copy: Path | None = None

    @property
    def path(self) -> Path:
        """Where to read it, once it has been `fetched`."""
        return self.copy or Path(str(self.source))

    def fetched(self, folder: Path, companions: Iterable[str] = ()) -> "Dump":
        """Download it if need be, with any of the `companions` that lie beside it."""
        if isinstance(self.source, Path):
            return self
        for name in {self.source.name, *companions}:
            # A file that has gone is noticed by whoever reads it.
            with suppress(FileNotFoundError):
                copy_file(self.source.with_name(name), (folder / self.name).with_name(name))
        return replace(self, copy=folder / self.name)

    def is_unchanged(self) -> bool:
        """Ask after reading: if the file has changed, what was read is not what `digest` names."""
        return describe(self.source) == self.entry


@dataclass(frozen=True)
class Inbox:
    dumps: list[Dump]
    """Complete files in name order. Of several with the same content, only the first."""
    copying: list[str]
    """Names of the files that are still being written."""


def visible_files(folder: Location) -> dict[str, Entry]:
    """Every file in an inbox and its folders, but for hidden ones and what desktops and downloads leave."""
    files = list_files(folder)
    return {
        name: entry
        for name, entry in sorted(files.items(), key=lambda item: item[0].split("/"))
        if not any(part.startswith("~$") or part in _SYSTEM_NAMES for part in name.lower().split("/"))
        and not (name.endswith(_NOTE_SUFFIXES) and name.rpartition(".")[0] in files)
    }


def scan(folder: Location, cache: Location, settle_seconds: float) -> Inbox:
    """A file written moments ago is waited for, so that the command after a `cp` finds it.

    `cache` remembers the digests, so that a run with nothing new opens no file.
    """
    known: dict[str, str] = {}
    with suppress(FileNotFoundError, msgspec.DecodeError):
        known = msgspec.json.decode(cache.read_bytes(), type=dict[str, str])
    entries = visible_files(folder)
    # A name that is not valid UTF-8 could not be stored.
    shown = {name: os.fsencode(name).decode(errors="replace") for name in entries}
    keys = {name: f"{shown[name]} {entry.signature}" for name, entry in entries.items()}
    new = [
        name for name in entries if keys[name] not in known and not name.lower().endswith(_PARTIAL_SUFFIXES)
    ]
    digests = {key: known[key] for key in keys.values() if key in known}
    if new:
        settled_at = min(max(entries[name].modified for name in new), time.time() + 1) + settle_seconds
        time.sleep(max(0, settled_at - time.time()))
        for name in _not_being_written(folder, new):
            with suppress(FileNotFoundError):
                digest = _digest(folder / name, entries[name])
                if describe(folder / name) == entries[name]:
                    digests[keys[name]] = digest
    if digests != known:
        # Looking at a workspace must work without the right, or the room, to write to it.
        with suppress(OSError):
            write_file(cache, msgspec.json.encode(digests))

    dumps: dict[str, Dump] = {}
    copying = [shown[name] for name in entries if keys[name] not in digests and (folder / name).exists()]
    for name in copying:
        logger.warning("inbox/%s/%s is still being written, and is left for a later run", folder.name, name)
    for name, entry in entries.items():
        if found := digests.get(keys[name]):
            dumps.setdefault(found, Dump(folder / name, shown[name], found, entry))
    return Inbox(list(dumps.values()), copying)


def _digest(location: Location, entry: Entry) -> str:
    digest = hashlib.sha256()
    try:
        with location.open("rb") as file:
            while chunk := file.read(8 << 20):
                digest.update(chunk)
    except PermissionError:
        # One such file must not hide the others. It is refused when its turn to be read comes.
        return f"unreadable-{entry.signature}"
    return digest.hexdigest()


def _not_being_written(folder: Location, names: Iterable[str]) -> Iterable[str]:
    """A local writer may pause for any time. An object appears only once it is whole."""
    if not isinstance(folder, Path):
        return names
    import psutil

    open_files = (process.info["open_files"] or () for process in psutil.process_iter(["open_files"]))
    written = {file.path for files in open_files for file in files if getattr(file, "mode", "r") != "r"}
    return [name for name in names if str((folder / name).resolve()) not in written]
