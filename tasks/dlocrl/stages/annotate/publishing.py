"""Checking finished shards, and publishing whole days with a commit."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from dlocrl.lake.engine import open_engine, view_files
from dlocrl.lake.locations import Location
from dlocrl.lake.tables import Transaction, marked, read_groups
from dlocrl.resources import read_sql
from dlocrl.schema.store import TWEETS, Output
from dlocrl.stages.annotate.link_rates import FEWEST_TWEETS, Counts, collapsed_days, neighbours
from dlocrl.stages.annotate.planning import WorkItem, coverage, named_days, shards_of
from dlocrl.stages.forget import view_void_annotations
from dlocrl.track import Track
from dlocrl.validation.gate import SuiteResult, checked_columns, failures
from dlocrl.workspace import Workspace

logger = logging.getLogger(__name__)

_ROWS_PER_CHECK = 250_000
_ROWS_PER_COMMIT = 1_000_000


class Summary(msgspec.Struct):
    """What a run published, and why it held back each day that it did not."""

    tweets: int = 0
    mentions: int = 0
    days: list[str] = []
    held_back: dict[str, str] = {}

    def __add__(self, other: "Summary") -> "Summary":
        counts = self.tweets + other.tweets, self.mentions + other.mentions
        return Summary(*counts, self.days + other.days, self.held_back | other.held_back)


def publish_track(
    workspace: Workspace, track: Track, work: WorkItem, accept_drift: bool, suites: list[SuiteResult]
) -> Summary:
    from dlocrl.stages.annotate.inference import location

    lake, summary = workspace.lake, Summary()
    with lake.scratch() as scratch:
        made = _gather(workspace, track, work, scratch)
        failed = _check(suites, track.output, made)
        drifted = {} if accept_drift else _drifted(workspace, track, work, made, suites)
        summary.held_back = drifted | failed
        for group in _in_groups({day: paths for day, paths in made.items() if day not in summary.held_back}):
            summary += lake.annotations(track.output).transact(
                partial(_merge, workspace, track.output, work, group)
            )
    # A drifted day's shards stay, so that accepting the change need not run the model again.
    for shard in (shard for shard in work.shards if shard.day not in drifted):
        location(workspace, track, work, shard).unlink(missing_ok=True)
    return summary


def _gather(workspace: Workspace, track: Track, work: WorkItem, folder: Path) -> dict[str, list[Path]]:
    """Each day's shards in `folder`. A day that a deletion has rewritten since the plan is planned again."""
    from dlocrl.stages.annotate.inference import location, make_shards

    made, wanted = {}, work.shards
    while wanted:
        make_shards(workspace, track, work, wanted, folder)
        lost = []
        for day, shards in groupby(wanted, attrgetter("day")):
            paths = [folder / location(workspace, track, work, shard).name for shard in shards]
            if all(map(Path.exists, paths)):
                made[day] = paths
            else:
                lost.append(day)
        if not lost:
            break
        covered, before = coverage(workspace, track, workspace.lake.registry.shelves()), wanted
        size = workspace.settings.annotate.tweets_per_task
        wanted = [shard for day in lost for shard in shards_of(covered, day, work.is_redo, size)]
        if wanted == before:
            raise FileNotFoundError(f"The store has lost a file of {lost[0]}. Restore it from a backup.")
    return dict(sorted(made.items()))


def _check(suites: list[SuiteResult], output: Output, made: Mapping[str, Sequence[Path]]) -> dict[str, str]:
    found: dict[str, str] = {}
    held: dict[str, pa.Table] = {}
    for day, paths in made.items():
        for path in paths:
            for rows in read_groups(path, checked_columns(output.table)):
                rows = rows.filter(rows["char_start"].is_valid())
                held[day] = pa.concat_tables([held[day], rows]) if day in held else rows
            if sum(map(len, held.values())) >= _ROWS_PER_CHECK:
                found |= failures(suites, output.table, held)
                held = {}
    return found | failures(suites, output.table, held)


def _drifted(
    workspace: Workspace,
    track: Track,
    work: WorkItem,
    made: Mapping[str, Sequence[Path]],
    suites: list[SuiteResult],
) -> dict[str, str]:
    covered = coverage(workspace, track, workspace.lake.registry.shelves())
    large = [day for day in covered.annotations.files if covered.annotated(day) >= FEWEST_TWEETS]
    compared = {*neighbours(large, made), *made} & covered.annotations.files.keys()
    try:
        published = _link_counts(
            track.output, {day: [covered.annotations.files[day].location] for day in compared}
        )
    except Exception:
        if covered.annotations.table.snapshot().version == covered.annotations.version:
            raise
        return _drifted(workspace, track, work, made, suites)
    proposed = _link_counts(track.output, made)
    if not work.is_redo:
        proposed = {day: counts.plus(published.get(day)) for day, counts in proposed.items()}
    return collapsed_days(suites, published, proposed)


def _link_counts(output: Output, files: Mapping[str, Sequence[Location]]) -> dict[str, Counts]:
    days = {location.name: day for day, locations in files.items() for location in locations}
    counts: dict[str, Counts] = {}
    with open_engine() as connection:
        view_files(
            connection, "rows", [file for some in files.values() for file in some], output.stored.arrow
        )
        connection.execute(f"CREATE VIEW linked AS SELECT *, {output.link_column} AS link FROM rows")
        for file, tweets, linked in connection.execute(read_sql("store/link_counts.sql")).fetchall():
            counts[days[file]] = Counts(tweets, linked).plus(counts.get(days[file]))
    return counts


def _in_groups(made: Mapping[str, list[Path]]) -> Iterator[dict[str, list[Path]]]:
    """Commits of a bounded size, so that a conflict wastes little."""
    group, rows = {}, 0
    for day, paths in made.items():
        group[day] = paths
        rows += sum(pq.read_metadata(path).num_rows for path in paths)
        if rows >= _ROWS_PER_COMMIT:
            yield group
            group, rows = {}, 0
    if group:
        yield group


def _merge(
    workspace: Workspace,
    output: Output,
    work: WorkItem,
    made: Mapping[str, list[Path]],
    transaction: Transaction,
) -> Summary:
    """Other runs may have published or deleted since the plan, so each tweet's rows are chosen here."""
    lake, schema = workspace.lake, output.stored.arrow
    old, tweets = transaction.files, lake.tweets.snapshot().files
    with open_engine(transaction.scratch / "spill") as connection:
        view_files(connection, "published", [old[day].location for day in made if day in old], schema)
        view_files(connection, "made", [path for paths in made.values() for path in paths], schema)
        view_files(
            connection, "stored", [tweets[day].location for day in made if day in tweets], TWEETS.arrow
        )
        connection.execute(
            "CREATE VIEW annotations AS SELECT *, false AS is_new FROM published"
            f" UNION ALL SELECT * REPLACE ({work.number:d} AS plan), true FROM made"
        )
        lake.deletions().install(connection, about="annotations")
        view_void_annotations(connection, output)
        superseded = connection.sql(read_sql("store/superseded_annotations.sql")).to_arrow_table()
    dropped = {name.as_py(): numbers.values for name, numbers in zip(*superseded.columns, strict=True)}

    def kept(location: Location, rows: int) -> Iterator[pa.Table]:
        if len(numbers := dropped.get(location.name, ())) < rows:
            yield from (group.filter(~is_dropped) for group, is_dropped in marked(location, numbers))

    def merged(day: str, sizes: Mapping[Path, int], summary: Summary) -> Iterator[pa.Table]:
        yield from kept(old[day].location, old[day].rows) if day in old else ()
        for rows in (rows for path, size in sizes.items() for rows in kept(path, size)):
            summary.tweets += rows["char_start"].null_count
            summary.mentions += len(rows) - rows["char_start"].null_count
            yield rows.set_column(schema.names.index("plan"), "plan", pa.repeat(work.number, len(rows)))

    def merge_day(day: str) -> Summary:
        sizes, summary = {path: pq.read_metadata(path).num_rows for path in made[day]}, Summary()
        has_new = any(len(dropped.get(path.name, ())) < size for path, size in sizes.items())
        if has_new or (day in old and old[day].name in dropped):
            transaction.replace(day, merged(day, sizes, summary))
            summary.days.append(day)
        elif any(sizes.values()):
            logger.info("Another run has published the %s of %s.", output.table.name, named_days([day]))
        return summary

    with ThreadPoolExecutor(2) as pool:
        return sum(pool.map(merge_day, made), Summary())
