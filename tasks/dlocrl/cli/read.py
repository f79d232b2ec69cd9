"""`dlocrl read`: what a dump yields, without a workspace."""

import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

from dlocrl.errors import DlocrlError
from dlocrl.plain_text import json_text
from dlocrl.readers import PostBatch, read_posts
from dlocrl.schema.inputs import NOTICES, POSTS
from dlocrl.store.deletions import Deletions
from dlocrl.store.engine import open_engine

logger = logging.getLogger(__name__)
MAX_REJECTS_SHOWN = 50
BATCH_ROWS = 20_000
FIRST_OF_EACH_ID = """
FROM posts SEMI JOIN (SELECT min(file_row_number) AS file_row_number FROM posts GROUP BY tweet_id)
USING (file_row_number) ORDER BY file_row_number
"""


def print_posts(path: Path, derive_ids: bool, is_raw: bool) -> None:
    if path.is_fifo():
        raise DlocrlError(f"{path} is a pipe. Name the file itself: it may be compressed.")
    batches = _with_messages(path, read_posts(path, derive_ids))
    for posts in (batch.posts for batch in batches) if is_raw else _as_stored(batches):
        sys.stdout.writelines(json_text(post) + "\n" for post in posts.to_pylist())


def _with_messages(path: Path, batches: Iterator[PostBatch]) -> Iterator[PostBatch]:
    posts = rejects = notices = 0
    for batch in batches:
        for warning in batch.warnings:
            logger.warning("%s", warning)
        for reject in batch.rejects[: max(0, MAX_REJECTS_SHOWN - rejects)].to_pylist():
            logger.warning("%s, line %s: %s", path.name, reject["line"], reject["reason"])
        posts += len(batch.posts)
        rejects += len(batch.rejects)
        notices += len(batch.notices)
        yield batch
    if rejects > MAX_REJECTS_SHOWN:
        logger.warning("%s more rows were rejected.", f"{rejects - MAX_REJECTS_SHOWN:,}")
    logger.info("%s", f"Posts read: {posts:,}. Rejected: {rejects:,}. Delete and scrub notices: {notices:,}.")


def _as_stored(batches: Iterator[PostBatch]) -> Iterator[pa.Table]:
    """Each post once, after the file's own notices. A notice may come last, so the posts wait on disk."""
    with TemporaryDirectory() as name, open_engine(Path(name)) as connection:
        posts, notices = Path(name, "posts.parquet"), Path(name, "notices.parquet")
        has_notices = False
        with (
            pq.ParquetWriter(posts, POSTS.arrow) as to_posts,
            pq.ParquetWriter(notices, NOTICES.arrow) as to_notices,
        ):
            for batch in batches:
                to_posts.write_table(batch.posts)
                to_notices.write_table(batch.notices)
                has_notices |= len(batch.notices) > 0
        deletions = Deletions((notices,) if has_notices else ())
        connection.read_parquet(str(posts), file_row_number=True).create_view("posts")
        for rows in connection.sql(FIRST_OF_EACH_ID).to_arrow_reader(BATCH_ROWS):
            yield deletions.apply(pa.table(rows).drop_columns("file_row_number"))
