"""`dlocrl read`: what a file of posts, venues or labels yields, and from which columns."""

import logging
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from dlocrl.errors import DlocrlError, RefusedFileError
from dlocrl.lake.engine import open_engine
from dlocrl.plain_text import json_text
from dlocrl.readers import PostBatch, holds_labels, read_labels, read_posts, read_venues
from dlocrl.readers.files import Batch
from dlocrl.readers.records import header_key
from dlocrl.resources import read_sql
from dlocrl.schema.inputs import NOTICES, POSTS
from dlocrl.settings import Settings

logger = logging.getLogger(__name__)
MAX_REJECTS_SHOWN = 50
MAX_UNUSED_SHOWN = 100
BATCH_ROWS = 20_000

_OF_PROFILES = {"username", "screenname", "handle", "followerscount"}

B = TypeVar("B", bound=Batch)


def print_file(path: Path, kind: str | None, settings: Settings, derive_ids: bool, is_raw: bool) -> None:
    if path.is_fifo():
        raise DlocrlError(f"{path} is a pipe. Name the file itself: it may be compressed.")
    kind = kind or _kind(path, settings)
    if kind == "labels":
        for labels in _with_messages(path, [read_labels(path)]):
            _print(labels.tweets)
    elif kind == "venues":
        for batch in _with_messages(path, read_venues(path, settings.catalog.bounding_box, settings.columns)):
            _print(batch.venues.to_pylist())
    else:
        batches = _with_messages(
            path, read_posts(path, derive_ids or settings.annotate.derive_ids, settings.columns)
        )
        for posts in (batch.posts for batch in batches) if is_raw else _as_stored(batches):
            _print(posts.to_pylist())


def _print(rows: Iterable[object]) -> None:
    sys.stdout.writelines(json_text(row) + "\n" for row in rows)


def _kind(path: Path, settings: Settings) -> str:
    """Labels have spans, and posts text. Venues have names, and so do the profiles of users."""
    if holds_labels(path):
        return "labels"
    with suppress(RefusedFileError):
        first = next(read_posts(path, True, settings.columns), None)
        if first and (first.kept or (first.skipped and not len(first.rejects))):
            return "posts"
    try:
        for batch in read_venues(path, (), settings.columns):
            if batch.kept:
                return "posts" if _OF_PROFILES & set(map(header_key, batch.usage.unused)) else "venues"
    except RefusedFileError as refusal:
        if refusal.code in ("incomplete_export", "unknown_crs"):
            raise
    return "posts"


def _with_messages(path: Path, batches: Iterable[B]) -> Iterator[B]:
    counts, said = Counter[str](), set[str]()
    for batch in batches:
        for line in _usage_lines(batch):
            if line not in said:
                said.add(line)
                logger.info("%s", line)
        for warning in batch.warnings:
            logger.warning("%s", warning)
        for reject in batch.rejects[: max(0, MAX_REJECTS_SHOWN - counts["Rejected"])].to_pylist():
            logger.warning("%s, line %s: %s", path.name, reject["line"], reject["reason"])
        counts.update(batch.counts | {"Rejected": len(batch.rejects), "Skipped": batch.skipped})
        yield batch
    if counts["Rejected"] > MAX_REJECTS_SHOWN:
        logger.warning("%s more rows were rejected.", f"{counts['Rejected'] - MAX_REJECTS_SHOWN:,}")
    logger.info("%s", " ".join(f"{name}: {count:,}." for name, count in counts.items()) or "It is empty.")


def _usage_lines(batch: Batch) -> Iterator[str]:
    usage = batch.usage
    yield from (f"Read as {name}." for name in usage.formats)
    yield from (f"{field} <- {column}" for field, column in usage.used)
    if usage.unused:
        more = len(usage.unused) - MAX_UNUSED_SHOWN
        yield f"Unused: {', '.join(usage.unused[:MAX_UNUSED_SHOWN])}" + (
            f" and {more:,} more" if more > 0 else ""
        )


def _as_stored(batches: Iterator[PostBatch]) -> Iterator[pa.Table]:
    """Each post once, after the file's own notices. A notice may come last, so the posts wait on disk."""
    with TemporaryDirectory() as folder, open_engine(Path(folder)) as connection:
        posts, notices = Path(folder, "posts.parquet"), Path(folder, "notices.parquet")
        with (
            pq.ParquetWriter(posts, POSTS.arrow) as to_posts,
            pq.ParquetWriter(notices, NOTICES.arrow) as to_notices,
        ):
            for batch in batches:
                to_posts.write_table(batch.posts)
                to_notices.write_table(batch.notices)
        connection.read_parquet(str(posts), file_row_number=True).create_view("posts")
        connection.read_parquet(str(notices)).create_view("deletions")
        connection.execute(read_sql("store/deletion_macros.sql"))
        for rows in connection.sql(read_sql("read_posts.sql")).to_arrow_reader(BATCH_ROWS):
            yield pa.table(rows).cast(POSTS.arrow)
