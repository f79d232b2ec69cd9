"""What passes from the parsers to the mappings: chunks of columns, and records set aside."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, reduce
from itertools import compress
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.readers import limits
from dlocrl.readers.values import as_text, present
from dlocrl.schema.inputs import REJECTS

_HEADER_NOISE = re.compile(r"\((?:utc|gmt|[ne]|dd|de[cg][\w ]*|wgs ?84)\)|[^\w.]|(?<=.)_|\.$")

T = TypeVar("T")
Convert = Callable[[pa.Array], pa.Array]


@lru_cache(maxsize=4096)
def header_key(header: str) -> str:
    """A header without case, spaces or punctuation, but for dots (`author.id`) and a leading `_`."""
    return _HEADER_NOISE.sub("", header[:100].strip().lower())


def spellings(headers: str) -> tuple[str, ...]:
    return tuple(map(header_key, headers.split()))


@dataclass
class Reject:
    line: int
    reason: str


def reject_table(rejects: Iterable[Reject]) -> pa.Table:
    rows = [vars(reject) for reject in sorted(rejects, key=lambda reject: reject.line)]
    return pa.Table.from_pylist(rows, REJECTS.arrow)


def batched(
    records: Iterable[T | Reject], size: Callable[[T], int]
) -> Iterator[tuple[list[T], list[Reject]]]:
    """Batches that are bounded both in records and in bytes."""
    kept, rejects, total = list[T](), list[Reject](), 0
    for count, record in enumerate(records, 1):
        if isinstance(record, Reject):
            rejects.append(record)
        else:
            kept.append(record)
            total += size(record)
        if total >= limits.BATCH_BYTES or not count % limits.BATCH_ROWS:
            yield kept, rejects
            kept, rejects, total = [], [], 0
    if kept or rejects:
        yield kept, rejects


@dataclass
class Chunk:
    """Consecutive records as columns, by header key."""

    columns: Mapping[str, pa.Array] = field(default_factory=dict)
    lines: Sequence[int] = ()
    rejects: list[Reject] = field(default_factory=list)
    skipped: int = 0
    headers: Mapping[str, str] = field(default_factory=dict)
    """By key, each header as it was written, even those of columns that were not read."""
    crs: Any = None
    """The coordinate system that the file declares for its geometry."""
    fields: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each field, the keys that may feed it, in order of preference."""
    used: dict[tuple[str, str], None] = field(default_factory=dict)
    """Each field with a key that has fed it, as an ordered set."""
    warnings: list[str] = field(default_factory=list)

    def has(self, keys: Iterable[str]) -> bool:
        return any(key in self.columns for key in keys)

    def first(self, keys: Iterable[str]) -> pa.Array:
        """The first of these columns that the file has."""
        found = (self.columns[key] for key in keys if key in self.columns)
        return next(found, pa.nulls(len(self.lines), pa.string()))

    def keys(self, name: str) -> list[str]:
        return [key for key in self.fields.get(name, ()) if key in self.columns]

    def get(self, name: str, convert: Convert = present) -> pa.Array:
        return self.pick(self.keys(name), convert, name)

    def pick(self, keys: Iterable[str], convert: Convert = present, feeds: str = "") -> pa.Array:
        """Row by row, the first of these columns that holds a value."""
        values = None
        for key in keys:
            if key in self.columns and (values is None or values.null_count):
                missing, found = len(self.lines) if values is None else values.null_count, self.columns[key]
                values = convert(found) if values is None else pc.coalesce(values, convert(found))
                if feeds and values.null_count < missing:
                    self.used[feeds, key] = None
        return pa.nulls(len(self.lines), convert(as_text([])).type) if values is None else values

    def filter(self, mask: pa.Array) -> "Chunk":
        columns = {key: column.filter(mask) for key, column in self.columns.items()}
        return replace(self, columns=columns, lines=list(compress(self.lines, mask.to_pylist())))

    def keep(self, table: pa.Table, faults: Mapping[str, pa.Array]) -> pa.Table:
        """The sound rows of `table`. Each other row becomes a reject, with the first reason that applies.

        The empty reason skips a row instead.
        """
        is_faulty = reduce(pc.or_, (mask.fill_null(False) for mask in faults.values()))
        if not is_faulty.true_count:
            return table
        reasons = pc.case_when(pc.make_struct(*faults.values()), *faults).filter(is_faulty).to_pylist()
        rows = zip(pc.indices_nonzero(is_faulty).to_pylist(), reasons, strict=True)
        self.rejects += [Reject(self.lines[row], reason) for row, reason in rows if reason]
        self.skipped += reasons.count("")
        return table.filter(pc.invert(is_faulty))
