"""The record of what must stay out of every table. `dlocrl.stages.forget` applies it to what is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pyarrow as pa

from dlocrl.lake.engine import open_engine, view_files
from dlocrl.lake.tables import LakeTable, Snapshot, Transaction
from dlocrl.resources import read_sql
from dlocrl.schema.declaration import conformed
from dlocrl.schema.store import DELETIONS, POST_KEYS

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


@dataclass(frozen=True)
class Deletions:
    snapshot: Snapshot
    after: int = 0

    @property
    def revision(self) -> int:
        """Grows whenever something new is recorded; 0 while there is nothing."""
        return self.snapshot.version

    def since(self, revision: int) -> "Deletions":
        return replace(self, after=revision)

    def install(
        self, connection: "DuckDBPyConnection", about: str | None = None, unrecorded: Sequence[pa.Table] = ()
    ) -> None:
        """Define `deletions` and the macros of `deletion_macros.sql`.

        With `about`, the name of a view of posts, deletions that name other posts are left out of memory.
        """
        files = [
            file for file in self.snapshot.files.values() if file.statistic("max", "revision") > self.after
        ]
        view_files(connection, "recorded", [file.location for file in files], DELETIONS.arrow)
        more = [DELETIONS.arrow.empty_table(), *(conformed(rows, DELETIONS.arrow) for rows in unrecorded)]
        connection.register("unrecorded", pa.concat_tables(more))
        connection.execute(
            f"CREATE TEMP VIEW wanted AS FROM recorded WHERE revision > {self.after:d}"
            " UNION ALL BY NAME FROM unrecorded"
        )
        if about:
            connection.execute(read_sql("store/deletions_about.sql"), {"posts": about})
        else:
            connection.execute("CREATE TEMP VIEW deletions AS FROM wanted")
        connection.execute(read_sql("store/deletion_macros.sql"))

    def apply(self, posts: pa.Table) -> pa.Table:
        """Drop deleted posts and clear scrubbed points, keeping the order. Absent columns count as null."""
        if self.revision <= self.after or not len(posts):
            return posts
        import numpy as np

        with open_engine() as connection:
            keys = conformed(posts, POST_KEYS).append_column("row", pa.array(np.arange(len(posts))))
            connection.register("posts", keys)
            self.install(connection, about="posts")
            verdicts = connection.sql(read_sql("store/deletion_verdicts.sql")).to_arrow_table()
        return without_points(posts, verdicts["is_scrubbed"]).filter(verdicts["is_kept"])


def without_points(posts: pa.Table, is_cleared: pa.Array) -> pa.Table:
    import pyarrow.compute as pc

    for name in {"lat", "lon"} & set(posts.column_names):
        cleared = pc.if_else(is_cleared, None, posts[name])
        posts = posts.set_column(posts.column_names.index(name), name, cleared)
    return posts


def record(table: LakeTable, notices: pa.Table) -> None:
    """Keep those of the notices that are not yet known, for good."""

    def append(transaction: Transaction) -> None:
        with open_engine(transaction.scratch / "spill") as connection:
            Deletions(transaction).install(connection)
            connection.register("notices", conformed(notices, DELETIONS.arrow))
            query = read_sql("store/new_deletions.sql")
            new = connection.sql(query, params={"revision": transaction.version + 1}).to_arrow_table()
        if len(new):
            part = transaction.open_part("part")
            transaction.replace(part, [*transaction.read(part), new])

    if len(notices):
        table.transact(append)
