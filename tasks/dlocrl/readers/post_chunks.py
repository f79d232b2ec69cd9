"""Gathers the JSON records of a dump into chunks of columns, and notices."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.readers import limits
from dlocrl.readers.envelopes import TooDeepError, contents
from dlocrl.readers.json_records import Found
from dlocrl.readers.layout import Layout
from dlocrl.readers.nested import record_chunk
from dlocrl.readers.platforms.base import Kind, Notice, Other, PostFormat, Skip
from dlocrl.readers.records import Chunk, Reject, batched, header_key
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
    for items, rejects in batched(_items(records, frozenset(layout.keys("text"))), itemgetter(3)):
        gathered, loose, notices = Gathered(rejects=rejects), [], []
        mapped: defaultdict[PostFormat, list[Any]] = defaultdict(list)
        for line, kind, content, _ in items:
            if isinstance(kind, PostFormat):
                mapped[kind].append((line, *content))
            elif isinstance(kind, Notice):
                notices.append((line, *kind))
            elif isinstance(kind, Skip):
                gathered.skipped += 1
                gathered.warnings += filter(None, {kind.warning}.difference(gathered.warnings))
            else:
                loose.append((line, content))
        if loose:
            gathered.chunks.append((None, layout.applied(record_chunk(loose, layout.wanted))))
        for known, rows in mapped.items():
            lines, *values = zip(*rows, strict=True)
            columns = dict(zip(map(header_key, known.fields), map(as_column, values), strict=True))
            gathered.chunks.append((known, Chunk(columns, lines, fields=layout.fields)))
        if notices:
            gathered.notices = _notice_table(notices, rejects)
        yield gathered


def _items(
    records: Iterable[Found | Reject], text_keys: frozenset[str]
) -> Iterator[tuple[int, Kind, Any, int] | Reject]:
    """Each item's line, kind, content and size. A post's fields are taken at once, to free its record."""
    for found in records:
        if isinstance(found, Reject):
            yield found
            continue
        line, record, size = found
        try:
            for kind, item in contents(record, text_keys):
                content = [get(item) for get in kind.getters] if isinstance(kind, PostFormat) else item
                yield Reject(line, UNKNOWN) if kind is Other.UNKNOWN else (line, kind, content, size)
                size = 0
        except TooDeepError:
            yield Reject(line, f"the page is nested deeper than {limits.JSON_DEPTH} levels")


def _notice_table(notices: list[Any], rejects: list[Reject]) -> pa.Table:
    lines, *fields = zip(*notices, strict=True)
    kinds, *stated = map(as_text, fields)
    posts, authors = map(_usable, stated)
    is_about_account = pc.and_(matches(kinds, "author|scrub_geo"), stated[0].is_null())
    # A scrub whose author cannot be read would pass for the scrub of one post.
    lacks_author = pc.and_(pc.equal(kinds, "scrub_geo"), pc.xor(authors.is_null(), stated[1].is_null()))
    is_unusable = pc.or_(pc.if_else(is_about_account, authors, posts).is_null(), lacks_author)
    table = pa.Table.from_arrays([kinds, posts, authors, pa.nulls(len(kinds))], schema=NOTICES.arrow)
    return Chunk(lines=lines, rejects=rejects).keep(table, {_UNUSABLE: is_unusable})


def _usable(values: pa.Array) -> pa.Array:
    ids = as_id(values)
    return only(pc.invert(pc.or_(pc.or_(is_rounded(ids), is_too_long(ids)), matches(ids, r"\s"))), ids)
