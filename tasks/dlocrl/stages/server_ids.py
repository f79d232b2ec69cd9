"""Mastodon's streams name a deleted status by their own server's number, which differs on every server."""

from collections.abc import Sequence

from dlocrl.lake import deletions
from dlocrl.lake.engine import open_engine, view_files
from dlocrl.lake.store import Lake
from dlocrl.lake.tables import Transaction
from dlocrl.resources import read_sql
from dlocrl.schema.store import TWEETS
from dlocrl.stages.staging import STAGED, StagedDump


def follow_server_ids(lake: Lake, staged: Sequence[StagedDump]) -> None:
    """Remember the numbers that merging would drop, and record the deletions that name any of them."""

    def remember(tweets: Transaction) -> None:
        with open_engine(tweets.scratch / "spill") as connection:
            view_files(connection, "staged", numbered, STAGED)
            ranges = connection.execute(read_sql("store/staged_id_ranges.sql")).fetchall()
            rivals = tweets.overlapping(["tweet_id"], sorted(ranges))
            view_files(connection, "stored", [file.location for file in rivals], TWEETS.arrow)
            lake.deletions().install(connection)
            aliases = connection.sql(read_sql("store/server_aliases.sql")).to_arrow_table()
        deletions.record(lake.deletion_table, aliases)

    if numbered := [dump.posts for dump in staged if dump.has_server_ids and dump.receipt.duplicates]:
        # It changes no tweet, but must start again if a file is purged under it.
        lake.tweets.transact(remember)
    if numbered or any(dump.notices for dump in staged):
        with open_engine() as connection:
            lake.deletions().install(connection)
            named = connection.sql(read_sql("store/deleted_by_alias.sql")).to_arrow_table()
        deletions.record(lake.deletion_table, named)
