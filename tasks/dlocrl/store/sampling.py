"""Unlabelled tweets for training."""

import pyarrow as pa

from dlocrl.resources import read_sql
from dlocrl.schema.store import TWEETS
from dlocrl.store import deletions, ledger
from dlocrl.store.dumps import scan_inbox
from dlocrl.store.engine import open_engine, view_files
from dlocrl.store.forget import apply_deletions
from dlocrl.store.staging import stage
from dlocrl.workspace import Workspace


def unlabelled_tweets(workspace: Workspace, limit: int, seed: int) -> pa.Table:
    """`tweet_id`, `text`, `lat` and `lon` of distinct texts, with no retweets and nothing deleted.

    Dumps that wait in the inbox are included, so the sample is the same before and after they are stored.
    """
    with workspace.scratch("sample") as scratch, open_engine(scratch / "spill") as connection:
        waiting = ledger.unread(workspace, scan_inbox(workspace, "tweets").dumps)
        staged = [read for dump in waiting if (read := stage(workspace, dump, scratch))]
        if notices := [table for dump in staged for table in dump.notices]:
            deletions.record(workspace, pa.concat_tables(notices))
        # Training goes on to read the catalogue's tips.
        apply_deletions(workspace)
        deletions.load(workspace).install(connection)
        paths = [*(workspace.store / TWEETS.name).glob("*.parquet")]
        paths += [dump.posts for dump in staged if not dump.receipt.refusal]
        view_files(connection, "posts", paths)
        return connection.sql(
            read_sql("store/sample.sql"), params={"limit": limit, "seed": seed}
        ).to_arrow_table()
