"""Runs a reader over each member of a file, and decides what becomes of a member that it refuses."""

import sys
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.errors import RefusedFileError
from dlocrl.readers import limits
from dlocrl.readers.containers import Member, members
from dlocrl.readers.layout import Usage
from dlocrl.readers.text import as_utf8

# An archive may hold a README, pictures or user profiles beside its data. Any other refusal is a loss.
_OTHER_CONTENT = ("unknown_format", "not_posts", "not_venues", "not_labels", "ids_only")


@dataclass(kw_only=True)
class Batch:
    """Consecutive records of a file, each kept, rejected or counted in `skipped`."""

    rejects: pa.Table
    skipped: int = 0
    warnings: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)

    @property
    def counts(self) -> dict[str, int]:
        """How many records of each kind were kept."""
        raise NotImplementedError

    @property
    def kept(self) -> int:
        return sum(self.counts.values())


B = TypeVar("B", bound=Batch)


def read_file(
    path: Path, read: Callable[[Member], Generator[B, None, None]], refusals: Mapping[str, tuple[str, str]]
) -> Iterator[B]:
    """The batches that `read` makes of each member, with each warning given once.

    If nothing in a member is kept, `refusals` maps a reject's reason to the refusal's code and message.
    """
    warned: set[str] = set()
    passed_over: list[RefusedFileError] = []
    last: B | None = None
    kept, others, is_blank = 0, 0, False
    with naming(path):
        for member in members(path):
            try:
                with naming(member.name), closing(read(member := as_utf8(member))) as batches:
                    is_blank = member.is_blank and not member.name
                    for batch in _vetted(batches, refusals):
                        kept, others = kept + batch.kept, others + batch.skipped + len(batch.rejects)
                        fresh = [text for text in batch.warnings if text not in warned]
                        warned.update(fresh)
                        batch.warnings = [f"{path.name}: {text}" for text in fresh]
                        batch.rejects = _in_member(batch.rejects, member.name)
                        if last:
                            yield last
                        last = batch
            except RefusedFileError as refusal:
                if not member.name or refusal.code not in _OTHER_CONTENT:
                    raise
                passed_over.append(refusal)
        if not (kept or others or is_blank):
            empty = RefusedFileError(
                "empty", "it holds no record of any kind. Export it again, or remove it."
            )
            raise next(iter(passed_over), empty)
    if last:
        if last.skipped and not kept:
            last.warnings.append(f"{path.name}: every record was skipped or rejected, so nothing was kept.")
        if passed_over:
            last.warnings.append(
                f"{path.name}: {len(passed_over)} member(s) passed over. The first, {passed_over[0]}"
            )
        yield last


@contextmanager
def naming(file: Path | str) -> Iterator[None]:
    """Puts the name of a file, or of an archive's member, before the message of a refusal."""
    name = file.name if isinstance(file, Path) else file
    prefix = name and f"{name}: "
    try:
        yield
    except RecursionError:
        raise RefusedFileError(
            "too_deep",
            f"{prefix}its records are nested deeper than about {sys.getrecursionlimit():,} levels.",
        ) from None
    except RefusedFileError as refusal:
        raise RefusedFileError(refusal.code, f"{prefix}{refusal}") from None


def _vetted(batches: Iterator[B], refusals: Mapping[str, tuple[str, str]]) -> Iterator[B]:
    """Holds back leading batches of rejects until it is clear that the member is of the right kind."""
    held: list[B] = []
    for batch in batches:
        if batch.kept or not (held or len(batch.rejects)):
            yield from held
            yield batch
            if batch.kept:
                yield from batches
                return
            continue
        held.append(batch)
        if sum(len(batch.rejects) for batch in held) >= limits.LEADING_REJECTS:
            break
    reasons = [reason for batch in held for reason in batch.rejects["reason"].to_pylist()]
    for reason, (code, message) in refusals.items():
        if reason in reasons:
            raise RefusedFileError(code, message)
    if len(reasons) >= limits.LEADING_REJECTS:
        raise RefusedFileError(
            "all_rejected",
            f"its first {limits.LEADING_REJECTS:,} records are all bad. The first: {reasons[0]}.",
        )
    yield from held


def _in_member(rejects: pa.Table, name: str) -> pa.Table:
    if not name:
        return rejects
    reasons = pc.binary_join_element_wise(rejects["reason"], f" (in {name})", "")
    return rejects.set_column(rejects.column_names.index("reason"), "reason", reasons)
