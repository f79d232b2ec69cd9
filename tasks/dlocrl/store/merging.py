"""Adding staged tweets to their partitions, each id once."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dlocrl import files
from dlocrl.resources import read_sql
from dlocrl.schema.store import REJECTS, TWEETS
from dlocrl.store import deletions, ledger, partitions
from dlocrl.store.dumps import Dump
from dlocrl.store.engine import open_engine, view_files
from dlocrl.store.partitions import Partition, path_of
from dlocrl.store.staging import StagedDump, stage
from dlocrl.validation.gate import CheckFailedError, failures
from dlocrl.workspace import Workspace

logger = logging.getLogger(__name__)

_TWEETS_PER_MERGE = 2_000_000
_TWEETS_PER_CHECK = 200_000


def store_dumps(workspace: Workspace, dumps: Iterable[Dump]) -> None:
    """Small dumps share a merge, since each merge rewrites the days that it touches."""
    waiting = list(dumps)[::-1]
    while waiting:
        with workspace.scratch("ingest") as scratch:
            staged, count = [], 0
            while waiting and count < _TWEETS_PER_MERGE:
                logger.info("Reading %s", waiting[-1].name)
                if read := stage(workspace, waiting.pop(), scratch, count):
                    staged.append(read)
                    count += read.receipt.duplicates
            _publish(workspace, staged, scratch)
    pa.default_memory_pool().release_unused()


def _publish(workspace: Workspace, staged: Sequence[StagedDump], scratch: Path) -> None:
    """Each step can be repeated, and the receipts come last, so after a crash the dumps are read again."""
    if notices := [table for dump in staged for table in dump.notices]:
        deletions.record(workspace, pa.concat_tables(notices))
    with workspace.lock():
        if with_posts := [dump for dump in staged if dump.receipt.duplicates]:
            _merge(workspace, with_posts, scratch)
        for dump in staged:
            if dump.receipt.rejected:
                files.publish(dump.rejects, path_of(workspace, REJECTS, dump.receipt.dump_id))
        ledger.update(workspace, [dump.receipt for dump in staged])
    for receipt in (dump.receipt for dump in staged if not dump.receipt.refusal):
        counts = (f"{count:,} {name}" for name, count in ledger.record_counts([receipt]).items() if count)
        logger.info("%s: %s", receipt.dump, ", ".join(counts) or "empty")


def _merge(workspace: Workspace, staged: Sequence[StagedDump], scratch: Path) -> None:
    stored = partitions.load(workspace)
    with open_engine(scratch / "spill") as connection:
        deletions.load(workspace).install(connection)
        view_files(connection, "staged", [dump.posts for dump in staged])
        rivals = [path_of(workspace, TWEETS, name) for name in _may_share_ids(connection, stored)]
        view_files(connection, "stored", rivals)
        connection.execute(read_sql("store/first_arrivals.sql"))
        receipts = {dump.receipt.dump_id: dump.receipt for dump in staged}
        for dump_id, kept, deleted in connection.execute(read_sql("store/dump_counts.sql")).fetchall():
            receipts[dump_id].stored, receipts[dump_id].deleted = kept, deleted
            receipts[dump_id].duplicates -= kept + deleted

        # No bound parameter here: with one, DuckDB would hold the whole result in memory.
        batches = connection.sql(read_sql("store/new_tweets.sql")).to_arrow_reader(partitions.ROWS_PER_GROUP)
        written = {}
        checked = _checked(workspace, _with_origin(batches, staged), partitions.open_undated(stored))
        for name, parts in groupby(checked, itemgetter(0)):
            target = path_of(workspace, TWEETS, name)
            start = stored[name].tweets.next_position if name in stored else 0
            new = partitions.numbered((rows for _, rows in parts), start)
            written[target] = scratch / target.name
            partitions.write_tweets(written[target], chain(partitions.read(target), new), start)
    for target, finished in written.items():
        files.publish(finished, target)


def _may_share_ids(connection: duckdb.DuckDBPyConnection, stored: dict[str, Partition]) -> list[str]:
    """The partitions whose range of ids meets that of a staged day. Real ids grow with time, so few do."""
    ranges = connection.execute(read_sql("store/staged_id_ranges.sql")).fetchall()
    return [partitions.PLACEHOLDER] + [
        name
        for name, partition in stored.items()
        if (held := partition.tweets.id_range)
        and any(low <= held[1] and held[0] <= high for low, high in ranges)
    ]


def _with_origin(batches: Iterable[pa.RecordBatch], staged: Sequence[StagedDump]) -> Iterator[pa.Table]:
    starts = np.array([dump.first_position for dump in staged])
    names = pa.array([dump.receipt.dump for dump in staged])
    digests = pa.array([dump.receipt.dump_id for dump in staged])
    for batch in batches:
        origin = starts.searchsorted(batch["position"].to_numpy(), side="right") - 1
        yield (
            pa.table(batch)
            .append_column("dump", names.take(origin))
            .append_column("dump_id", digests.take(origin))
        )


def _checked(
    workspace: Workspace, batches: Iterable[pa.Table], undated: str
) -> Iterator[tuple[str, pa.Table]]:
    """Split rows that come sorted by partition, and pass them through the suite."""
    for batch in partitions.regroup(batches, _TWEETS_PER_CHECK):
        rows = batch.select(TWEETS.arrow.names).cast(TWEETS.arrow)
        # Named first, since Arrow may split a run of nulls into several.
        runs = pc.run_end_encode(batch["day"].cast(pa.string()).fill_null(undated).combine_chunks())
        ends = runs.run_ends.to_pylist()
        spans = zip(runs.values.to_pylist(), [0, *ends], ends, strict=False)
        parts = {name: rows.slice(start, end - start) for name, start, end in spans}
        for message in failures(workspace, TWEETS, parts).values():
            raise CheckFailedError(f"{message} No new tweet was stored.")
        yield from parts.items()
