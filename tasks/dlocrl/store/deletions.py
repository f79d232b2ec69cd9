"""The record of what must stay out of every table. `dlocrl.store.forget` applies it to what is stored."""

from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from dlocrl.resources import read_sql
from dlocrl.schema.store import DELETIONS
from dlocrl.store.engine import open_engine, view_files
from dlocrl.workspace import Workspace


@dataclass(frozen=True)
class Deletions:
    files: tuple[Path, ...]

    @property
    def revision(self) -> int:
        """Grows whenever something new is recorded; 0 while there is nothing."""
        return len(self.files)

    def since(self, revision: int) -> "Deletions":
        return Deletions(self.files[revision:])

    def install(self, connection: duckdb.DuckDBPyConnection) -> None:
        """Define the SQL macros `is_deleted(tweet_id, author_id)` and `is_scrubbed(tweet_id, author_id)`."""
        if self.files:
            view_files(connection, "deletions", self.files)
        else:
            connection.register("deletions", DELETIONS.arrow.empty_table())
        connection.execute(read_sql("store/deletion_macros.sql"))

    def apply(self, posts: pa.Table) -> pa.Table:
        """Drop deleted posts and clear scrubbed points, keeping the order.

        `tweet_id` and `author_id` are needed. `lat`, `lon` and a retweet's original are used if present.
        """
        if not self.files or not len(posts):
            return posts
        import numpy as np
        import pyarrow.compute as pc

        ids = {
            name: posts[name] if name in posts.column_names else pa.nulls(len(posts), pa.string())
            for name in ("tweet_id", "author_id", "retweeted_id", "retweeted_author_id")
        }
        with open_engine() as connection:
            self.install(connection)
            connection.register("posts", pa.table({**ids, "row": np.arange(len(posts))}))
            verdicts = connection.sql(read_sql("store/deletion_verdicts.sql")).to_arrow_table()
        for name in {"lat", "lon"} & set(posts.column_names):
            cleared = pc.if_else(verdicts["is_scrubbed"], None, posts[name])
            posts = posts.set_column(posts.column_names.index(name), name, cleared)
        return posts.filter(verdicts["is_kept"])


def load(workspace: Workspace) -> Deletions:
    return Deletions(tuple(sorted((workspace.store / "deletions").glob("*.parquet"))))


def record(workspace: Workspace, notices: pa.Table) -> None:
    """Keep those of the notices (kind, tweet_id, author_id) that are not yet known, for good."""
    if not len(notices):
        return
    with workspace.lock(), workspace.scratch("deletions") as scratch, open_engine(scratch) as connection:
        known = load(workspace)
        known.install(connection)
        connection.register("notices", notices.select(DELETIONS.arrow.names).cast(DELETIONS.arrow))
        new = connection.sql(read_sql("store/new_deletions.sql")).to_arrow_table()
        if len(new):
            target = workspace.store / "deletions" / f"{known.revision + 1:08}.parquet"
            with workspace.replacing(target) as path:
                pq.write_table(new, path, compression="zstd")
