"""Running a model over shards. Many small shards share a batch."""

import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.lake.locations import Location, copy_file, put_file
from dlocrl.lake.tables import read_groups, regroup, write_parquet
from dlocrl.schema.declaration import conformed
from dlocrl.schema.store import POST_KEYS
from dlocrl.stages.annotate.planning import WorkItem
from dlocrl.stages.shards import Shard
from dlocrl.track import Track
from dlocrl.workspace import Workspace

logger = logging.getLogger(__name__)

_TWEETS_PER_BATCH = 10_000
# A smaller shard is quicker to make again than to store.
_FEWEST_TWEETS_STORED = 2_000
_TWEETS_PER_MESSAGE = 200_000
_FROM_TWEET = [*POST_KEYS.names, "is_retweet"]


def location(workspace: Workspace, track: Track, work: WorkItem, shard: Shard) -> Location:
    return shard.location(workspace.lake, track.output.table.name, work.recipe)


def make_shards(
    workspace: Workspace, track: Track, work: WorkItem, wanted: Sequence[Shard], keep_in: Path | None = None
) -> None:
    """Make those that no earlier attempt has left, but not one whose tweets a deletion has replaced.

    With `keep_in`, that folder gets a copy of each, which nobody else can remove.
    """
    places = {number: location(workspace, track, work, shard) for number, shard in enumerate(wanted)}
    missing = {number: place for number, place in places.items() if not _is_made(place, keep_in)}
    if not missing:
        return
    is_read: set[int] = set()
    tweets = _tweets(workspace, track, work, wanted, is_read)
    with workspace.lake.scratch() as scratch:

        def save(number: int, tables: Iterable[pa.Table]) -> None:
            target = missing.pop(number)
            if keep_in and wanted[number].weight < _FEWEST_TWEETS_STORED:
                write_parquet(keep_in / target.name, track.output.stored.arrow, tables)
                return
            write_parquet(scratch / target.name, track.output.stored.arrow, tables)
            if keep_in:
                copy_file(scratch / target.name, keep_in / target.name)
            put_file(scratch / target.name, target)
            # A purge removes a day's file before it looks for shards, so one of us removes this one.
            if not (workspace.lake.tweets.location / wanted[number].tweets_file).exists():
                target.unlink(missing_ok=True)

        for number, group in groupby(
            _annotated(workspace, track, work, wanted, missing, tweets), itemgetter(0)
        ):
            if number in missing:
                save(number, [rows for _, rows in group])
        for number in is_read & missing.keys():
            save(number, [])


def _is_made(place: Location, keep_in: Path | None) -> bool:
    with suppress(FileNotFoundError):
        return bool(copy_file(place, keep_in / place.name) if keep_in else place.exists())
    return False


def _tweets(
    workspace: Workspace, track: Track, work: WorkItem, wanted: Sequence[Shard], is_read: set[int]
) -> Iterator[pa.Table]:
    """Each shard whole or not at all, and noted in `is_read`."""
    lake, annotated = workspace.lake, ("", None)
    for number, shard in enumerate(wanted):
        with suppress(FileNotFoundError):
            source, columns = lake.tweets.location / shard.tweets_file, ["text", "lat", "lon", "created_at"]
            rows = pa.concat_tables(read_groups(source, [*columns, *_FROM_TWEET], shard.start, shard.stop))
            if shard.annotations_file and not work.is_redo:
                if annotated[0] != shard.annotations_file:
                    done = read_groups(
                        lake.annotations(track.output).location / shard.annotations_file, ["tweet_id"]
                    )
                    annotated = shard.annotations_file, pa.concat_tables(done)["tweet_id"]
                rows = rows.filter(pc.invert(pc.is_in(rows["tweet_id"], annotated[1])))
            # A retweet's point is not where its text was written.
            point = {name: pc.if_else(rows["is_retweet"], None, rows[name]) for name in ("lat", "lon")}
            kept = {name: rows[name] for name in ("text", "created_at", *_FROM_TWEET)}
            is_read.add(number)
            yield pa.table(kept | point | {"shard": np.full(len(rows), number)})


def _annotated(
    workspace: Workspace,
    track: Track,
    work: WorkItem,
    wanted: Sequence[Shard],
    missing: Mapping[int, Location],
    tweets: Iterator[pa.Table],
) -> Iterator[tuple[int, pa.Table]]:
    """The stored rows of each shard in each batch, with the shard's number."""
    first = next(filter(len, tweets), None)
    if first is None:
        return
    from dlocrl_models.batches import in_threads, usable_cores

    annotate = track.load(workspace, work.versions, work.corrections)
    total, remaining = (max(1, sum(wanted[n].weight for n in some)) for some in (range(len(wanted)), missing))
    logger.info("Finding the %s in %s tweets", track.output.table.name, f"{remaining:,}")
    workers = workspace.settings.annotate.workers or usable_cores()
    # Equal batches, as many for each thread, so that none idles at the end.
    size = math.ceil(total / (workers * math.ceil(total / (workers * _TWEETS_PER_BATCH))))
    # A rerun cuts the same batches and skips the finished ones: a score's last bit depends on its batch.
    batches, unmade = regroup(chain([first], tweets), size), set(missing)
    needed = (batch for batch in batches if unmade.intersection(pc.unique(batch["shard"]).to_pylist()))
    done = 0
    for batch, found in in_threads(annotate, needed, workers):
        done += len(batch)
        if done % _TWEETS_PER_MESSAGE < len(batch):
            logger.info("%s of %s tweets", f"{min(done, remaining):,}", f"{remaining:,}")
        yield from _by_shard(track, work, batch, found)


def _by_shard(
    track: Track, work: WorkItem, tweets: pa.Table, found: pa.Table
) -> Iterator[tuple[int, pa.Table]]:
    versions = (work.versions.reference, work.versions.model, work.corrections_fingerprint)
    columns = {name: tweets[name] for name in _FROM_TWEET} | {"has_point": tweets["lat"].is_valid()}
    columns |= {
        name: pa.repeat(value, len(tweets))
        for name, value in zip(track.output.versions, versions, strict=True)
    }
    row, shard, schema = found["row"].to_numpy(), tweets["shard"].to_numpy(), track.output.stored.arrow
    own = {name: found[name] for name in found.column_names}
    inherited = {
        name: column.take(row) for name, column in (columns | {"created_at": tweets["created_at"]}).items()
    }
    markers, mentions = conformed(pa.table(columns), schema), conformed(pa.table(own | inherited), schema)
    for number in np.unique(shard).tolist():
        start, stop = shard.searchsorted([number, number + 1])
        first, end = row.searchsorted([start, stop])
        yield (
            number,
            pa.concat_tables([mentions.slice(first, end - first), markers.slice(start, stop - start)]),
        )
