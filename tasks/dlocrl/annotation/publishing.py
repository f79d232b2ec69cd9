"""Checking finished pieces, and publishing each partition of a layer with one rename."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path

import msgspec
import pyarrow as pa

from dlocrl import files
from dlocrl.annotation.inference import make_pieces
from dlocrl.annotation.link_rates import collapsed_days
from dlocrl.annotation.planning import WorkItem
from dlocrl.schema.declaration import Table
from dlocrl.store import partitions, pieces
from dlocrl.store.layers import LAYERS
from dlocrl.store.partitions import Partition, Span, path_of
from dlocrl.store.pieces import Piece
from dlocrl.validation.gate import failures
from dlocrl.workspace import Workspace

logger = logging.getLogger(__name__)

_MENTIONS_PER_CHECK = 250_000


class Summary(msgspec.Struct):
    """What a run published, and why it held back each partition that it did not."""

    tweets: int = 0
    mentions: int = 0
    partitions: int = 0
    held_back: dict[str, str] = {}


@dataclass
class _Change:
    """New mentions for the positions of a partition from `start` up to `stop`."""

    work: WorkItem
    partition: Partition
    start: int
    stop: int
    pieces: list[Piece]
    made: list[Span] = field(default_factory=list)

    @property
    def spans(self) -> list[Span]:
        old, work = self.partition.mentions.spans, self.work
        tweets, linked = sum(s.tweets for s in self.made), sum(s.linked_tweets for s in self.made)
        # Redoing the places of a day from before the entity model leaves its entities stale.
        had_model = work.has_entity_model and all(s.had_entity_model for s in old if s.stop > self.start)
        new = Span(self.stop, work.stamp, tweets, linked, work.planned_at, had_model)
        return [*(s for s in old if s.stop <= self.start), new, *(s for s in old if s.stop > self.stop)]


def publish(workspace: Workspace, work: WorkItem, accept_drift: bool) -> Summary:
    """Other runs may have published or deleted since `work` was planned, so all is decided under the lock."""
    with workspace.lock(), workspace.scratch("publish") as scratch:
        layer = work.stamp.layer
        stored = partitions.load(workspace, layer)
        folder = pieces.folder(workspace, work.stamp)
        changes = list(_changes(work, stored, folder))
        make_pieces(workspace, work.stamp, [piece for change in changes for piece in change.pieces])
        held_back = _check(workspace, LAYERS[layer].table, changes, folder)
        drifted = {}
        if not accept_drift:
            published = {name: partition.mentions.spans for name, partition in stored.items()}
            drifted = collapsed_days(workspace, published, {c.partition.name: c.spans for c in changes})

        summary = Summary(held_back=drifted | held_back)
        for change in changes:
            if change.partition.name not in summary.held_back:
                summary.mentions += _write(workspace, change, folder, scratch)
                summary.tweets += min(change.stop - change.start, change.partition.tweets.rows)
                summary.partitions += 1
        # A drifted day's pieces stay, so that accepting the change need not run the models again.
        done = {
            piece.partition: piece.start for piece in reversed(work.pieces) if piece.partition not in drifted
        }
        pieces.discard(workspace, layer, done)
    return summary


def _changes(work: WorkItem, stored: dict[str, Partition], folder: Path) -> Iterator[_Change]:
    for name, group in groupby(work.pieces, attrgetter("partition")):
        partition, wanted = stored[name], list(group)
        is_taken = not all((folder / piece.file_name).exists() for piece in wanted)
        # If a racing run has used the pieces, it has done this redo too.
        is_redo = work.is_redo and not (is_taken and not partition.is_stale(work.stamp))
        start, stop = 0 if is_redo else partition.mentions.until, wanted[-1].stop
        if is_redo and (overtaken := _overtaken_from(partition, work.planned_at)) < stop:
            logger.info("%s keeps the %s that a later run has published.", name, work.stamp.layer)
            stop = overtaken
        if wanted[0].start <= start < stop:
            yield _Change(
                work, partition, start, stop, [p for p in wanted if p.stop > start and p.start < stop]
            )


def _overtaken_from(partition: Partition, planned_at: datetime) -> int:
    """The first position that a later run has published, or else the partition's end.

    Runs are compared, and not versions, since after a rollback the later run has the older version.
    A time that is yet to come was written by a wrong clock, and must not block every backfill until then.
    """
    start, now = 0, datetime.now(UTC)
    for span in partition.mentions.spans:
        if span.planned_at and planned_at < span.planned_at <= now:
            return start
        start = span.stop
    return partition.tweets.next_position


def _check(workspace: Workspace, table: Table, changes: Sequence[_Change], folder: Path) -> dict[str, str]:
    """Pass every piece through the suite, and note its counts."""
    found: dict[str, str] = {}
    held: dict[str, pa.Table] = {}
    count = 0
    for change in changes:
        name = change.partition.name
        for piece in change.pieces:
            mentions, span = pieces.read(folder / piece.file_name)
            change.made.append(span)
            held[name] = pa.concat_tables([held[name], mentions]) if name in held else mentions
            count += len(mentions)
            if count >= _MENTIONS_PER_CHECK:
                found |= failures(workspace, table, held)
                held, count = {}, 0
    return found | failures(workspace, table, held)


def _write(workspace: Workspace, change: _Change, folder: Path, scratch: Path) -> int:
    """Returns how many mentions are new."""
    layer, counts = change.work.stamp.layer, []
    target = path_of(workspace, LAYERS[layer].table, change.partition.name)

    def new() -> Iterator[pa.Table]:
        for piece in change.pieces:
            mentions = partitions.between(pieces.read(folder / piece.file_name)[0], change.start, change.stop)
            counts.append(len(mentions))
            yield mentions

    rows = chain(partitions.read(target, 0, change.start), new(), partitions.read(target, change.stop))
    partitions.write_mentions(scratch / target.name, rows, change.spans, layer)
    files.publish(scratch / target.name, target)
    return sum(counts)
