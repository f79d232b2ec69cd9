"""Reads a dump of posts, in any known format, as a stream of batches."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.errors import RefusedFileError
from dlocrl.readers import limits
from dlocrl.readers.containers import Member
from dlocrl.readers.envelopes import Notice, Other, contents, decode_posts
from dlocrl.readers.files import Batch, read_file
from dlocrl.readers.json_records import (
    NOT_AN_OBJECT,
    SCRIPT_PREFIX,
    Json,
    batched,
    encode,
    flat_columns,
    is_json,
    json_chunk,
    json_records,
)
from dlocrl.readers.post_columns import ID, LINK, LOST_ID, NO_ID, TEXT, WANTED, read_post_columns
from dlocrl.readers.post_formats import V1, PostFormat
from dlocrl.readers.records import Chunk, Reject, header_key, reject_table
from dlocrl.readers.tables import Headers, MissingColumnsError, table_chunks
from dlocrl.readers.values import as_column, as_id, as_text, matches
from dlocrl.schema.inputs import NOTICES, POSTS

_UNKNOWN = "the record is no known form of post or notice"
_DERIVE = "or have ids derived from the content (derive_ids), which deletions cannot match."
_REFUSALS = {
    LOST_ID: (
        "ids_mangled",
        f"its ids were rounded, as 1.2316E+18. Export it again with ids as text, {_DERIVE}",
    ),
    NO_ID: ("no_ids", f"its posts have no ids. Add an id column, {_DERIVE}"),
    _UNKNOWN: ("not_posts", "its records are not posts: they may be user profiles, lists, counts or venues."),
    NOT_AN_OBJECT: ("not_posts", "its records are not JSON objects. If they are ids, hydrate them first."),
}
_ACCOUNT_ID = re.compile(rb'^\s*window\.YTD\.account\.[^=]*=.*?"accountId"\s*:\s*"(\d+)"', re.DOTALL)


@dataclass(kw_only=True)
class PostBatch(Batch):
    """`skipped` counts records that hold no post: rate-limit notices, empty pages, repeated headers."""

    posts: pa.Table
    notices: pa.Table

    @property
    def kept(self) -> int:
        return len(self.posts) + len(self.notices)


def read_posts(path: Path, derive_ids: bool = False) -> Iterator[PostBatch]:
    """Duplicates and deleted posts are left in. `RefusedFileError` may come after some batches.

    With `derive_ids`, a post with no usable id gets one from its author, time and text.
    """
    return read_file(path, _Reader(path, derive_ids).read, _REFUSALS)


class _Reader:
    def __init__(self, path: Path, derive_ids: bool) -> None:
        self._path, self._derive_ids = path, derive_ids
        self._account_id: bytes | None = None

    def read(self, member: Member) -> Iterator[PostBatch]:
        if not is_json(member):
            yield from self._table(member)
            return
        author_id = None
        if script := SCRIPT_PREFIX.match(member.head):
            self._find_account(member)
            # The other files of a personal archive hold likes, messages and settings.
            if not re.fullmatch(rb"(community_)?tweets?(_\d+_\d+)?", script[1]):
                yield self._batch([], [], skipped=1)
                return
            author_id = self._account_id and self._account_id.decode()
        for records in batched(json_records(member, decode_posts)):
            batch = self._json(records)
            if author_id:
                authors = batch.posts["author_id"].fill_null(author_id)
                batch.posts = batch.posts.set_column(
                    POSTS.arrow.names.index("author_id"), "author_id", authors
                )
            yield batch

    def _find_account(self, member: Member) -> None:
        """A personal archive names its author only in account.js, which lies beside the posts."""
        head, beside = member.head, self._path.with_name("account.js")
        if not member.name and beside.is_file():
            with beside.open("rb") as file:
                head = file.read(limits.MIB)
        if found := _ACCOUNT_ID.match(head):
            self._account_id = found[1]

    def _table(self, member: Member) -> Iterator[PostBatch]:
        required = {"text": TEXT} if self._derive_ids else {"id": ID + LINK, "text": TEXT}
        try:
            for chunk in table_chunks(member, Headers(WANTED, required)):
                yield self._batch([chunk], [], is_typed=member.kind == "parquet")
        except MissingColumnsError as refusal:
            cells = [cell for row in refusal.sample[1:] or refusal.sample for cell in row if cell]
            if cells and all(re.fullmatch(r"\d{8,20}", cell) for cell in cells):
                raise RefusedFileError("ids_only", "it holds ids and no text. Hydrate it first.") from None
            if refusal.missing == ["id"]:
                raise RefusedFileError(*_REFUSALS[NO_ID]) from None
            raise

    def _json(self, records: list[tuple[int, Json, int] | Reject]) -> PostBatch:
        groups: dict[int, tuple[PostFormat | Other, list[tuple[int, Json]]]] = {}
        notices: list[tuple[int, Json, Notice]] = []
        rejects, skipped = [], 0
        for found in records:
            if isinstance(found, Reject):
                rejects.append(found)
                continue
            line = found[0]
            for kind, record in contents(found[1]):
                if isinstance(kind, Notice):
                    notices.append((line, record, kind))
                elif kind is Other.NO_POST:
                    skipped += 1
                elif kind is Other.UNKNOWN:
                    ids = as_text([V1.tweet_id(record), V1.author_id(record)]).to_pylist()
                    rejects.append(Reject(line, _UNKNOWN, encode(record), *ids))
                else:
                    groups.setdefault(id(kind), (kind, []))[1].append((line, record))
        chunks = [
            json_chunk(_columns(kind, [record for _, record in rows]), rows) for kind, rows in groups.values()
        ]
        return self._batch(chunks, rejects, _notice_table(notices, rejects), skipped)

    def _batch(
        self,
        chunks: list[Chunk],
        rejects: list[Reject],
        notices: pa.Table | None = None,
        skipped: int = 0,
        is_typed: bool = True,
    ) -> PostBatch:
        read = [read_post_columns(chunk, is_typed, self._derive_ids) for chunk in chunks]
        posts = pa.concat_tables([table for table, _ in read] or [POSTS.arrow.empty_table()])
        return PostBatch(
            posts=posts.sort_by("line") if len(read) > 1 else posts,
            notices=NOTICES.arrow.empty_table() if notices is None else notices,
            rejects=reject_table(rejects + [reject for chunk in chunks for reject in chunk.rejects]),
            skipped=skipped + sum(chunk.skipped for chunk in chunks),
            warnings=list(dict.fromkeys(text for _, warnings in read for text in warnings)),
        )


def _columns(kind: PostFormat | Other, records: list[Json]) -> dict[str, pa.Array]:
    if isinstance(kind, Other):
        return flat_columns(records, WANTED)
    return {
        header_key(name): as_column(list(map(get, records)), name in ("lat", "lon"))
        for name, get in kind._asdict().items()
    }


def _notice_table(found: list[tuple[int, Json, Notice]], rejects: list[Reject]) -> pa.Table:
    fields: list[Any] = list(zip(*(notice for _, _, notice in found), strict=True)) or [(), (), ()]
    kinds, posts, authors = as_text(fields[0]), as_id(as_text(fields[1])), as_id(as_text(fields[2]))
    chunk = json_chunk({}, [(line, record) for line, record, _ in found])
    chunk.rejects = rejects
    is_authorless = pc.and_(pc.equal(kinds, "scrub_geo"), pc.invert(matches(authors, r"^\w+$")))
    faults = {"the notice has no usable id": pc.or_(pc.invert(matches(posts, r"^[\w-]+$")), is_authorless)}
    return chunk.keep(pa.Table.from_arrays([kinds, posts, authors], schema=NOTICES.arrow), faults)
