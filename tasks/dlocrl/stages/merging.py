"""Adding staged tweets to their days, each id once."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, groupby
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.lake.engine import open_engine, view_files
from dlocrl.lake.store import UNDATED, Lake
from dlocrl.lake.tables import ROWS_PER_GROUP, Transaction, regroup
from dlocrl.resources import read_sql
from dlocrl.schema.store import TWEETS
from dlocrl.stages.staging import STAGED, StagedDump
from dlocrl.validation.gate import CheckFailedError, SuiteResult, failures

_TWEETS_PER_CHECK = 200_000


def merge(
    lake: Lake, staged: Sequence[StagedDump], suites: list[SuiteResult], transaction: Transaction
) -> dict[str, tuple[int, int]]:
    """Returns how many tweets of each dump were stored, and how many left out as deleted."""
    with open_engine(transaction.scratch / "spill") as connection:
        view_files(connection, "staged", [dump.posts for dump in staged], STAGED)
        lake.deletions().install(connection, about="staged")
        # Real ids grow with time, so few days have a range of ids that meets that of a staged day.
        ranges = connection.execute(read_sql("store/staged_id_ranges.sql")).fetchall()
        rivals = transaction.overlapping(["tweet_id"], sorted(ranges))
        view_files(connection, "stored", [file.location for file in rivals], TWEETS.arrow)
        connection.execute(read_sql("store/first_arrivals.sql"))
        counts = connection.execute(read_sql("store/dump_counts.sql")).fetchall()

        # No bound parameter here: with one, DuckDB would hold the whole result in memory.
        batches = connection.sql(read_sql("store/new_tweets.sql")).to_arrow_reader(ROWS_PER_GROUP)
        complete = _with_origin(batches, staged, transaction.version + 1)
        for day, parts in groupby(_checked(suites, complete, transaction.open_part(UNDATED)), itemgetter(0)):
            transaction.replace(day, chain(transaction.read(day), (rows for _, rows in parts)))
    return {dump_id: (stored, deleted) for dump_id, stored, deleted in counts}


def _with_origin(
    batches: Iterable[pa.RecordBatch], staged: Sequence[StagedDump], arrival: int
) -> Iterator[pa.Table]:
    starts = np.array([dump.first_position for dump in staged])
    names = pa.array([dump.receipt.dump for dump in staged])
    digests = pa.array([dump.receipt.dump_id for dump in staged])
    for batch in batches:
        origin = starts.searchsorted(batch["position"].to_numpy(), side="right") - 1
        yield (
            pa.table(batch)
            .append_column("dump", names.take(origin))
            .append_column("dump_id", digests.take(origin))
            .append_column("arrival", pa.repeat(arrival, len(batch)))
        )


def _checked(
    suites: list[SuiteResult], batches: Iterable[pa.Table], undated: str
) -> Iterator[tuple[str, pa.Table]]:
    """Split rows that come sorted by day. The suite checks each batch while it is being written."""
    with ThreadPoolExecutor(1) as background:
        for batch in regroup(batches, _TWEETS_PER_CHECK):
            rows = batch.select(TWEETS.arrow.names).cast(TWEETS.arrow)
            # Named first, since Arrow may split a run of nulls into several.
            runs = pc.run_end_encode(batch["day"].cast(pa.string()).fill_null(undated).combine_chunks())
            ends = runs.run_ends.to_pylist()
            spans = zip(runs.values.to_pylist(), [0, *ends], ends, strict=False)
            parts = {name: rows.slice(start, end - start) for name, start, end in spans}
            verdict = background.submit(failures, suites, TWEETS, parts)
            yield from parts.items()
            for message in verdict.result().values():
                raise CheckFailedError(f"{message} No new tweet was stored.")
