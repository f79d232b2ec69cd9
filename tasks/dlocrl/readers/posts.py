"""Reads a dump of posts, in any known format, as a stream of batches."""

import re
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import pyarrow as pa

from dlocrl.errors import RefusedFileError
from dlocrl.readers.containers import Member, members
from dlocrl.readers.files import Batch, read_file
from dlocrl.readers.json_records import NOT_AN_OBJECT, SCRIPT_PREFIX, is_json, is_lines, json_records
from dlocrl.readers.layout import Layout, Usage, overlooked, usage_of
from dlocrl.readers.nested import nested_records
from dlocrl.readers.platforms import bluesky, mastodon, reddit
from dlocrl.readers.platforms.x import decoder_for
from dlocrl.readers.platforms.x_archive import Archive
from dlocrl.readers.post_chunks import UNKNOWN, Gathered, gather
from dlocrl.readers.post_columns import BY_TOOL, FIELDS, LOST_ID, NO_ID, read_post_columns
from dlocrl.readers.post_times import orders_shown, read_times
from dlocrl.readers.records import Chunk, header_key, reject_table
from dlocrl.readers.tables import MissingColumnsError, table_chunks
from dlocrl.readers.text import as_utf8
from dlocrl.readers.v1_lines import gather_v1_lines
from dlocrl.readers.values import matches
from dlocrl.schema.inputs import POSTS
from dlocrl.settings import USUAL_COLUMNS, ColumnSettings

_DERIVE = "or have ids derived from the content (derive_ids), which deletions cannot match."
_REFUSALS = {
    LOST_ID: (
        "ids_mangled",
        f"its ids were rounded, as 1.2316E+18. Export it again with ids as text, {_DERIVE}",
    ),
    NO_ID: ("no_ids", f"its posts have no ids. Name their column as tweet_id under [columns], {_DERIVE}"),
    UNKNOWN: (
        "not_posts",
        "its records are not posts: they may be user profiles, lists, counts or venues. If they are posts, "
        "name the field that holds their text under [columns] in dlocrl.toml.",
    ),
    NOT_AN_OBJECT: ("not_posts", "its records are not JSON objects. If they are ids, hydrate them first."),
}
_TABLE_KEYS = [header_key(path) for platform in (bluesky, mastodon, reddit) for path in platform.TABLE_PATHS]


@dataclass(kw_only=True)
class PostBatch(Batch):
    """`skipped` counts records that hold no post: rate limits, likes, empty pages, repeated headers."""

    posts: pa.Table
    notices: pa.Table

    @property
    def counts(self) -> dict[str, int]:
        return {"Posts": len(self.posts), "Notices": len(self.notices)}


def read_posts(
    path: Path, derive_ids: bool = False, columns: ColumnSettings = USUAL_COLUMNS
) -> Iterator[PostBatch]:
    """A dump's posts and notices. Duplicates and deleted posts are left in.

    With `derive_ids`, a post with no usable id gets one from its author, time and text. `RefusedFileError`
    may come after some batches.
    """
    return read_file(path, _Reader(path, derive_ids, columns).read, _REFUSALS)


class _Reader:
    def __init__(self, path: Path, derive_ids: bool, settings: ColumnSettings) -> None:
        self._path, self._derive_ids, self._settings = path, derive_ids, settings
        self._layout = Layout(FIELDS, settings, (*BY_TOOL, *_TABLE_KEYS))
        self._archive = Archive(path)

    def read(self, member: Member) -> Generator[PostBatch, None, None]:
        proven_order = cache(partial(self._proven_order, member.name))
        is_typed = member.kind == "parquet" or is_json(member)
        parts = self._gathered(member)
        # The next part is unpacked and parsed while this one is cleaned and stored.
        with ThreadPoolExecutor(1) as thread:
            ahead = thread.submit(lambda: next(parts, None))
            while part := ahead.result():
                ahead = thread.submit(lambda: next(parts, None))
                yield self._batch(part, is_typed, proven_order)

    def _gathered(self, member: Member) -> Iterator[Gathered]:
        if SCRIPT_PREFIX.match(member.head):
            return gather(self._archive.records(member), self._layout)
        if mastodon.EVENT_STREAM.match(member.head):
            return gather(mastodon.streamed_events(member), self._layout)
        if not is_json(member):
            return self._table(member)
        if b'"id_str"' in member.head and is_lines(member.head):
            return gather_v1_lines(member, self._layout)
        return gather(json_records(member, decoder_for(member.head)), self._layout)

    def _proven_order(self, name: str) -> str:
        """The order of day and month that the member's dates prove, if any. This reads it a second time."""
        again = (as_utf8(member) for member in members(self._path) if member.name == name)
        chunks = (chunk for member in again for part in self._gathered(member) for _, chunk in part.chunks)
        orders = {order for chunk in chunks for order in orders_shown(chunk) if order}
        return orders.pop() if len(orders) == 1 else ""

    def _table(self, member: Member) -> Iterator[Gathered]:
        layout = self._layout
        required = {"text": (*layout.keys("text"), "selftext", "record.text")}
        if not self._derive_ids:
            required = {"id": (*layout.keys("tweet_id", "link"), "uri")} | required
        try:
            for chunk in map(layout.applied, table_chunks(member, layout.headers(**required))):
                if paths := _platform_paths(chunk):
                    rows = zip(chunk.lines, nested_records(chunk, paths), strict=True)
                    yield from gather(((line, record, 0) for line, record in rows), layout)
                    yield Gathered(rejects=chunk.rejects, skipped=chunk.skipped)
                else:
                    yield Gathered([(None, chunk)])
        except MissingColumnsError as refusal:
            cells = [cell for row in refusal.sample[1:] or refusal.sample for cell in row if cell]
            if cells and all(re.fullmatch(r"\d{8,20}", cell) for cell in cells):
                raise RefusedFileError("ids_only", "it holds ids and no text. Hydrate it first.") from None
            if refusal.missing == ["id"]:
                raise RefusedFileError(*_REFUSALS[NO_ID]) from None
            raise

    def _batch(self, gathered: Gathered, is_typed: bool, proven_order: Callable[[], str]) -> PostBatch:
        warnings, usage = gathered.warnings + self._archive.warnings, Usage()
        tables, notices = [], [gathered.notices]
        for known, chunk in gathered.chunks:
            times = read_times(chunk, self._settings, proven_order)
            platform = known.platform if known else ""
            posts, edits = read_post_columns(chunk, times, platform, is_typed, self._derive_ids)
            tables.append(posts)
            notices.append(edits)
            warnings += chunk.warnings
            if known:
                usage.formats.append(known.name)
                warnings += [known.warning] if known.warning else []
            elif len(posts):
                usage = usage_of(chunk, usage.formats)
                warnings += overlooked(chunk, ("time", "point", "author"))
        posts = pa.concat_tables(tables or [POSTS.arrow.empty_table()])
        return PostBatch(
            posts=posts.sort_by("line") if len(tables) > 1 else posts,
            notices=pa.concat_tables(notices),
            rejects=reject_table(
                gathered.rejects + [one for _, chunk in gathered.chunks for one in chunk.rejects]
            ),
            skipped=gathered.skipped + sum(chunk.skipped for _, chunk in gathered.chunks),
            warnings=list(dict.fromkeys(warnings)),
            usage=usage,
        )


def _platform_paths(chunk: Chunk) -> Sequence[str]:
    """The fields to read, if the table holds Reddit's, Mastodon's or Bluesky's own records."""
    is_dated = chunk.has(["createdutc"]) or (chunk.has(["created"]) and chunk.has(["subreddit"]))
    if is_dated and chunk.has(["body", "selftext"]):
        return reddit.TABLE_PATHS
    if chunk.has(["visibility"]) and chunk.has(["content"]) and chunk.has(["uri", "account.url"]):
        return mastodon.TABLE_PATHS
    return bluesky.TABLE_PATHS if matches(chunk.pick(["uri"]), "^at://").true_count else ()
