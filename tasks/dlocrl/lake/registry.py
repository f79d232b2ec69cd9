"""Catalogues, knowledge bases and models: folders that never change, and a table of which is current."""

import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import msgspec

from dlocrl.errors import DlocrlError
from dlocrl.lake.locations import Location, copy_folder, list_files, put_folder, remove_folder, scratch
from dlocrl.lake.tables import ConflictError, LakeTable, Transaction

Result = TypeVar("Result")

KEPT_PREDECESSORS = 2
PIN_SECONDS = 14 * 24 * 3600


class Artifact(msgspec.Struct):
    version: str
    folder: str
    """A deletion gives the version a new folder."""
    format: int
    previous: str | None = None


class Pin(msgspec.Struct):
    run: str
    version: str
    expires: int


class Shelf(msgspec.Struct):
    """The registry's row for one kind of artifact. `schema.store.REGISTRY` describes its fields."""

    kind: str
    current: str | None = None
    artifacts: list[Artifact] = []
    pins: list[Pin] = []
    uploads: list[str] = []
    generation: int = 0
    deletions_applied: int = 0
    skipped_through: int = 0

    def find(self, version: str | None) -> Artifact | None:
        return next((artifact for artifact in self.artifacts if artifact.version == version), None)

    def previous(self, version: str | None) -> str | None:
        artifact = self.find(version)
        return artifact.previous if artifact and self.find(artifact.previous) else None

    def pin(self, run: str, version: str) -> None:
        """Keep the version until `run` ends, or for two weeks if it never does."""
        self.pins = [*self.pins, Pin(run, version, int(time.time()) + PIN_SECONDS)]

    def prune(self) -> None:
        """Keep the current version, those it can be rolled back to, the newest, and the pinned."""
        kept = [self.current]
        for _ in range(KEPT_PREDECESSORS):
            kept.append(self.previous(kept[-1]))
        self.pins = [pin for pin in self.pins if pin.expires > time.time()]
        kept += [item.version for item in (*self.pins, *(self.artifacts[-1:] if self.current else ()))]
        self.artifacts = [artifact for artifact in self.artifacts if artifact.version in kept]


class Shelves(dict[str, Shelf]):
    """The registry's rows by kind. During an update, `commit` is the table version that it will write."""

    commit = 0

    def __missing__(self, kind: str) -> Shelf:
        return self.setdefault(kind, Shelf(kind))


@dataclass(frozen=True)
class Registry:
    table: LakeTable
    root: Location
    copies: Path
    """Where this machine keeps the artifacts of a store that is not local."""

    def shelves(self) -> Shelves:
        return Shelves({shelf.kind: shelf for shelf in self.table.snapshot().records(Shelf)})

    def shelf(self, kind: str) -> Shelf:
        return self.shelves()[kind]

    def current(self, kind: str) -> str | None:
        return self.shelf(kind).current

    def location(self, kind: str, version: str | None = None) -> Location:
        shelf = self.shelf(kind)
        if artifact := shelf.find(version or shelf.current):
            return self.root / kind / artifact.folder
        raise DlocrlError(f"The store has no {kind} {version or 'yet'}.")

    def folder(self, kind: str, version: str | None = None) -> Path:
        """A local folder to memory-map, of the current version unless one is named."""
        location = self.location(kind, version)
        if isinstance(location, Path):
            return location
        copy = self.copies / kind / location.name
        if not copy.exists():
            self.drop_old_copies()
            copy.parent.mkdir(parents=True, exist_ok=True)
            with scratch(self.table.scratch_dir) as folder:
                copy_folder(location, folder / "copy")
                if self.location(kind, version) != location:
                    return self.folder(kind, version)
                # Another process may have been quicker.
                with suppress(OSError):
                    (folder / "copy").rename(copy)
        return copy

    def hold(self, kind: str, version: str, target: Path) -> Path:
        """Copy a version to a scratch folder, where a deletion cannot take it from a long job."""
        while True:
            with suppress(ConflictError), self.unless_revised(seen := self.shelf(kind)):
                copy_folder(self.folder(kind, version), target)
                if self.shelf(kind).generation == seen.generation:
                    return target
            remove_folder(target)

    @contextmanager
    def unless_revised(self, seen: Shelf) -> Iterator[None]:
        """Raise a failure as `ConflictError` if the shelf has changed: its old folders may be gone."""
        try:
            yield
        except Exception:
            if self.shelf(seen.kind).generation != seen.generation:
                raise ConflictError from None
            raise

    def update(self, change: Callable[[Shelves], Result]) -> Result:
        def attempt(transaction: Transaction) -> Result:
            shelves = Shelves({shelf.kind: shelf for shelf in transaction.records(Shelf)})
            shelves.commit = transaction.version + 1
            result = change(shelves)
            for shelf in shelves.values():
                shelf.prune()
            transaction.replace_records(shelves.values())
            return result

        return self.table.transact(attempt)

    def revise(
        self, seen: Shelf, folders: Mapping[str, Path], change: Callable[[Shelf, dict[str, str], int], None]
    ) -> None:
        """Store a finished folder for each version, then have `change` enter their names on the shelf.

        Raises `ConflictError` if the versions on the shelf have changed since it was `seen`.
        """
        names = {version: f"{version}-{secrets.token_hex(4)}" for version in folders}

        def unchanged(shelves: Shelves) -> Shelf:
            if shelves[seen.kind].generation != seen.generation:
                raise ConflictError
            return shelves[seen.kind]

        def commit(shelves: Shelves) -> None:
            shelf = unchanged(shelves)
            change(shelf, names, shelves.commit)
            # Other uploads began in the old generation and can no longer commit, so they may be swept.
            shelf.generation, shelf.uploads = shelf.generation + 1, []

        if names:
            self.update(lambda shelves: unchanged(shelves).uploads.extend(names.values()))
        with self.unless_revised(seen):
            for version, name in names.items():
                put_folder(folders[version], self.root / seen.kind / name)
            self.update(commit)

    def publish(self, seen: Shelf, finished: Path, format: int, is_fresh_start: bool = False) -> str:
        """Make a finished folder the current version. With `is_fresh_start`, none is kept to go back to."""
        version = datetime.now(UTC).strftime("%Y%m%dT%H%M%S%f")

        def enter(shelf: Shelf, names: dict[str, str], commit: int) -> None:
            previous = None if is_fresh_start else shelf.current
            shelf.artifacts = [*shelf.artifacts, Artifact(version, names[version], format, previous)]
            shelf.current = version

        self.revise(seen, {version: finished}, enter)
        return version

    def unpin(self, run: str) -> None:
        def release(shelves: Shelves) -> None:
            for shelf in shelves.values():
                shelf.pins = [pin for pin in shelf.pins if pin.run != run]

        self.update(release)

    def dead_folders(self) -> list[Location]:
        # Listed first: a folder is entered in the registry before anything is written to it.
        found = {"/".join(name.split("/")[:2]) for name in list_files(self.root)}
        return [self.root / name for name in sorted(found - self._live())]

    def drop_old_copies(self) -> None:
        copies = {f"{path.parent.name}/{path.name}" for path in self.copies.glob("*/*")}
        for name in copies - self._live() if copies else ():
            remove_folder(self.copies / name)

    def _live(self) -> set[str]:
        return {
            f"{kind}/{name}"
            for kind, shelf in self.shelves().items()
            for name in (*shelf.uploads, *(artifact.folder for artifact in shelf.artifacts))
        }
