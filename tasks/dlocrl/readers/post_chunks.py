"""Gathers the JSON records of a dump into chunks of columns, and notices."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.readers import limits
from dlocrl.readers.envelopes import contents
from dlocrl.readers.json_records import Found, Json
from dlocrl.readers.layout import Layout
from dlocrl.readers.nested import record_chunk
from dlocrl.readers.platforms.base import Kind, Notice, Other, PostFormat, Skip
from dlocrl.readers.records import Chunk, Reject, header_key
from dlocrl.readers.values import as_column, as_id, as_text, is_rounded, is_too_long, matches, only
from dlocrl.schema.inputs import NOTICES

UNKNOWN = "the record is no known form of post or notice"
_UNUSABLE = f"the notice has no usable id: it is missing, rounded or over {limits.ID_CHARS} characters"


@dataclass
class Gathered:
    """A batch of records, sorted by what they hold. A loose table has no format."""

    chunks: list[tuple[PostFormat | None, Chunk]] = field(default_factory=list)
    notices: pa.Table = field(default_factory=NOTICES.arrow.empty_table)
    rejects: list[Reject] = field(default_factory=list)
    skipped: int = 0
    warnings: list[str] = field(default_factory=list)


def gather(records: Iterable[Found | Reject], layout: Layout) -> Iterator[Gathered]:
    pending, count, size = _Pending(layout), 0, 0
    text_keys = frozenset(layout.keys("text"))
    for found in records:
        if isinstance(found, Reject):
            pending.gathered.rejects.append(found)
            count += 1
        else:
            line, record, length = found
            size += length
            for kind, item in contents(record, text_keys):
                pending.add(line, kind, item)
                count += 1
        if count >= limits.BATCH_ROWS or size >= limits.BATCH_BYTES:
            yield pending.finish()
            pending, count, size = _Pending(layout), 0, 0
    if count:
        yield pending.finish()


class _Pending:
    def __init__(self, layout: Layout) -> None:
        self.gathered, self._layout = Gathered(), layout
        self._mapped: defaultdict[PostFormat, list[list[Any]]] = defaultdict(list)
        self._loose: list[tuple[int, Json]] = []
        self._notices: list[tuple[int, Notice]] = []

    def add(self, line: int, kind: Kind, record: Json) -> None:
        if isinstance(kind, PostFormat):
            # Mapped at once, while the record is in the processor's cache.
            self._mapped[kind].append([line, *[get(record) for get in kind.getters]])
        elif isinstance(kind, Notice):
            self._notices.append((line, kind))
        elif isinstance(kind, Skip):
            self.gathered.skipped += 1
            if kind.warning and kind.warning not in self.gathered.warnings:
                self.gathered.warnings.append(kind.warning)
        elif kind is Other.LOOSE_POST:
            self._loose.append((line, record))
        else:
            self.gathered.rejects.append(Reject(line, UNKNOWN))

    def finish(self) -> Gathered:
        gathered = self.gathered
        gathered.chunks = [(known, self._mapped_chunk(known, rows)) for known, rows in self._mapped.items()]
        if self._loose:
            gathered.chunks.insert(
                0, (None, self._layout.applied(record_chunk(self._loose, self._layout.wanted)))
            )
        if self._notices:
            gathered.notices = self._notice_table()
        return gathered

    def _mapped_chunk(self, known: PostFormat, rows: list[list[Any]]) -> Chunk:
        lines, *values = zip(*rows, strict=True)
        columns = dict(zip(map(header_key, known.fields), map(as_column, values), strict=True))
        return Chunk(columns, lines, fields=self._layout.fields)

    def _notice_table(self) -> pa.Table:
        lines, notices = zip(*self._notices, strict=True)
        kinds, *stated = map(as_text, zip(*notices, strict=True))
        posts, authors = map(_usable, stated)
        is_about_account = pc.and_(matches(kinds, "author|scrub_geo"), stated[0].is_null())
        # A scrub whose author cannot be read would pass for the scrub of one post.
        lacks_author = pc.and_(pc.equal(kinds, "scrub_geo"), pc.xor(authors.is_null(), stated[1].is_null()))
        is_unusable = pc.or_(pc.if_else(is_about_account, authors, posts).is_null(), lacks_author)
        table = pa.Table.from_arrays([kinds, posts, authors, pa.nulls(len(kinds))], schema=NOTICES.arrow)
        chunk = Chunk(lines=lines, rejects=self.gathered.rejects)
        return chunk.keep(table, {_UNUSABLE: is_unusable})


def _usable(values: pa.Array) -> pa.Array:
    ids = as_id(values)
    return only(pc.invert(pc.or_(pc.or_(is_rounded(ids), is_too_long(ids)), matches(ids, r"\s"))), ids)
