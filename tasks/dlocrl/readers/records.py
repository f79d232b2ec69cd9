"""What passes from the parsers to the mappings: chunks of columns, and records set aside."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, reduce

import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.readers import limits
from dlocrl.readers.values import as_text, present
from dlocrl.schema.inputs import REJECTS

_HEADER_NOISE = re.compile(r"\((?:utc|gmt|deg\w*|wgs ?84)\)|[^\w.]|(?<=.)_|\.$")


@lru_cache(maxsize=4096)
def header_key(header: str) -> str:
    """Ignores case, spaces and punctuation, but not dots (`author.id`) or the underscore of Mongo's `_id`."""
    return _HEADER_NOISE.sub("", header.strip().lower())


def spellings(headers: str) -> tuple[str, ...]:
    return tuple(map(header_key, headers.split()))


@dataclass
class Reject:
    line: int
    reason: str
    record: str | bytes = ""
    tweet_id: str | None = None
    author_id: str | None = None

    def __post_init__(self) -> None:
        text = self.record[: limits.MIB]
        if isinstance(text, str):
            text = text.encode(errors="replace")
        text = text.decode(errors="replace").rstrip("\r\n")
        kept, rest = text[: limits.REJECTED_RECORD_CHARS], text[limits.REJECTED_RECORD_CHARS - 20 :]
        if kept != text:
            # A deletion finds this record by the ids in it, wherever they stood.
            kept = " ".join([kept, "…", *list(dict.fromkeys(re.findall(r"\b\d{2,20}\b", rest)))[:1000]])
        self.record = kept


def reject_table(rejects: Iterable[Reject]) -> pa.Table:
    rows = [vars(reject) for reject in sorted(rejects, key=lambda reject: reject.line)]
    return pa.Table.from_pylist(rows, REJECTS.arrow)


@dataclass
class Chunk:
    """Consecutive records as columns, by header key. `record` gives a row's original text, for a reject."""

    columns: Mapping[str, pa.Array]
    lines: Sequence[int]
    record: Callable[[int], str | bytes]
    rejects: list[Reject] = field(default_factory=list)
    skipped: int = 0

    def has(self, keys: Iterable[str]) -> bool:
        return any(key in self.columns for key in keys)

    def first(self, keys: Iterable[str]) -> pa.Array:
        """The first of these columns that the file has."""
        found = (self.columns[key] for key in keys if key in self.columns)
        return next(found, pa.nulls(len(self.lines), pa.string()))

    def pick(self, keys: Iterable[str], convert: Callable[[pa.Array], pa.Array] = present) -> pa.Array:
        """Row by row, the first of these columns that holds a value."""
        found = [convert(self.columns[key]) for key in keys if key in self.columns]
        return pc.coalesce(*found) if found else pa.nulls(len(self.lines), convert(as_text([])).type)

    def filter(self, mask: pa.Array) -> "Chunk":
        """The other rows count as skipped."""
        rows = pc.indices_nonzero(mask).to_pylist()
        columns = {key: column.filter(mask) for key, column in self.columns.items()}
        lines, skipped = [self.lines[row] for row in rows], self.skipped + len(mask) - len(rows)
        return Chunk(columns, lines, lambda row: self.record(rows[row]), self.rejects, skipped)

    def keep(self, table: pa.Table, faults: Mapping[str, pa.Array]) -> pa.Table:
        """The sound rows of `table`. Each other row becomes a reject, with the first reason that applies."""
        is_faulty = reduce(pc.or_, (mask.fill_null(False) for mask in faults.values()))
        if not is_faulty.true_count:
            return table
        reasons = pc.case_when(pc.make_struct(*faults.values()), *faults).filter(is_faulty).to_pylist()
        id_columns = [name for name in ("tweet_id", "author_id") if name in table.column_names]
        ids = table.filter(is_faulty).select(id_columns).to_pylist()
        for row, reason, known in zip(pc.indices_nonzero(is_faulty).to_pylist(), reasons, ids, strict=True):
            self.rejects.append(Reject(int(self.lines[row]), reason, self.record(row), **known))
        return table.filter(pc.invert(is_faulty))
