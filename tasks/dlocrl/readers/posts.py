"""Reads a dump of posts, in any known format, as a stream of batches."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from dlocrl.errors import RefusedFileError
from dlocrl.readers import limits
from dlocrl.readers.containers import Member
from dlocrl.readers.envelopes import decode_posts
from dlocrl.readers.files import Batch, read_file
from dlocrl.readers.json_records import (
    NOT_AN_OBJECT,
    SCRIPT_PREFIX,
    is_json,
    json_records,
)
from dlocrl.readers.post_chunks import UNKNOWN, post_chunks
from dlocrl.readers.post_columns import ID, LINK, LOST_ID, NO_ID, TEXT, WANTED, read_post_columns
from dlocrl.readers.records import Chunk, reject_table
from dlocrl.readers.tables import Headers, MissingColumnsError, table_chunks
from dlocrl.schema.inputs import NOTICES, POSTS

_DERIVE = "or have ids derived from the content (derive_ids), which deletions cannot match."
_REFUSALS = {
    LOST_ID: (
        "ids_mangled",
        f"its ids were rounded, as 1.2316E+18. Export it again with ids as text, {_DERIVE}",
    ),
    NO_ID: ("no_ids", f"its posts have no ids. Add an id column, {_DERIVE}"),
    UNKNOWN: ("not_posts", "its records are not posts: they may be user profiles, lists, counts or venues."),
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
                yield self._batch([Chunk({}, [], str, skipped=1)])
                return
            author_id = self._account_id and self._account_id.decode()
        for chunks, notices in post_chunks(json_records(member, decode_posts)):
            batch = self._batch(chunks, notices)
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
                yield self._batch([chunk], is_typed=member.kind == "parquet")
        except MissingColumnsError as refusal:
            cells = [cell for row in refusal.sample[1:] or refusal.sample for cell in row if cell]
            if cells and all(re.fullmatch(r"\d{8,20}", cell) for cell in cells):
                raise RefusedFileError("ids_only", "it holds ids and no text. Hydrate it first.") from None
            if refusal.missing == ["id"]:
                raise RefusedFileError(*_REFUSALS[NO_ID]) from None
            raise

    def _batch(
        self, chunks: list[Chunk], notices: pa.Table | None = None, is_typed: bool = True
    ) -> PostBatch:
        read = [read_post_columns(chunk, is_typed, self._derive_ids) for chunk in chunks if chunk.lines]
        posts = pa.concat_tables([table for table, _ in read] or [POSTS.arrow.empty_table()])
        return PostBatch(
            posts=posts.sort_by("line") if len(read) > 1 else posts,
            notices=NOTICES.arrow.empty_table() if notices is None else notices,
            rejects=reject_table(reject for chunk in chunks for reject in chunk.rejects),
            skipped=sum(chunk.skipped for chunk in chunks),
            warnings=list(dict.fromkeys(text for _, warnings in read for text in warnings)),
        )
