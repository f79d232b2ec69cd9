"""Deciding what to annotate, with which versions, and dividing it among tasks."""

import logging
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from typing import Any, NamedTuple
from uuid import uuid4

import msgspec

from dlocrl.errors import DlocrlError
from dlocrl.lake.registry import Shelves
from dlocrl.lake.store import UNDATED
from dlocrl.stages.annotate.coverage import Coverage
from dlocrl.stages.manifest import fingerprint
from dlocrl.stages.shards import Shard, file_name
from dlocrl.stages.tracks import TRACKS
from dlocrl.track import Track, Versions
from dlocrl.workspace import Workspace

logger = logging.getLogger(__name__)

_TWEETS_PER_SHARD = 100_000
_MOST_ITEMS = 256


class Days(NamedTuple):
    """The days to redo: from `first` to `last`, those that are `stale`, or both. By default, none."""

    first: date | None = None
    last: date | None = None
    stale: bool = False

    def holds(self, day: str) -> bool:
        if not (self.first or self.last):
            return True
        first, last = self.first or date.min, self.last or date.max
        return not day.startswith(UNDATED) and first <= date.fromisoformat(day) <= last


class WorkItem(msgspec.Struct):
    """One task's share. With `is_redo`, it covers tweets that are already annotated too."""

    track: str
    run: str
    number: int
    """The registry's version when the plan was made. Where two plans overlap, the higher number wins."""
    planned_at: datetime
    is_redo: bool
    versions: Versions
    corrections: Any
    corrections_fingerprint: str
    recipe: str
    """The fingerprint of all that decides a shard's rows besides its tweets."""
    shards: list[Shard]


def coverage(workspace: Workspace, track: Track, shelves: Shelves) -> Coverage:
    lake = workspace.lake
    # In this order, so that the annotations of a newer tweet are never taken for those of a stored one.
    annotations = lake.annotations(track.output).snapshot()
    return Coverage(
        track.output, lake.tweets.snapshot(), annotations, shelves[track.model.kind].skipped_through
    )


def is_ready(workspace: Workspace, tracks: Sequence[Track] = TRACKS) -> bool:
    lacking = [track for track in tracks if not (track.is_optional or track.current(workspace))]
    for track in lacking:
        logger.info(
            "Nothing can be annotated until there are a %s and a %s.", track.reference.noun, track.model.noun
        )
    return not lacking


def plan(
    workspace: Workspace, days: Days | None = None, tracks: Sequence[Track] = TRACKS
) -> list[dict[str, Any]]:
    """Work items as plain JSON, all fixed to the versions that are current now.

    They cover the pending tweets, or else the whole of `days`.
    """
    days, registry = days or Days(), workspace.lake.registry
    if days.first and days.last and days.first > days.last:
        raise DlocrlError(f"The first day, {days.first}, is after the last, {days.last}.")
    shelves = registry.shelves()
    active = [track for track in tracks if track.is_active(workspace, shelves)]
    if not any(_candidates(coverage(workspace, track, shelves), days) for track in active):
        if days.first or days.last:
            logger.warning("No tweet is stored for the days from %s to %s.", days.first, days.last)
        return []
    try:
        for track in active:
            track.required(workspace)
    except DlocrlError as error:
        raise DlocrlError(f"The tweets are stored, but cannot be annotated. {error}") from None
    run, arrived = uuid4().hex, workspace.lake.tweets.snapshot().version

    def pin(shelves: Shelves) -> Shelves:
        for track in tracks:
            if versions := track.current(workspace, shelves):
                shelves[track.reference.kind].pin(run, versions.reference)
                shelves[track.model.kind].pin(run, versions.model)
            else:
                shelves[track.model.kind].skipped_through = arrived
        return shelves

    pinned, items = registry.update(pin), list[WorkItem]()
    try:
        items = [item for track in tracks for item in _items(workspace, track, days, run, pinned)]
    finally:
        if not items:
            registry.unpin(run)
    return msgspec.json.decode(msgspec.json.encode(items), type=list[dict[str, Any]])


def _candidates(covered: Coverage, days: Days) -> list[str]:
    return [*filter(days.holds, covered.tweets.files)] if any(days) else covered.pending()


def _items(workspace: Workspace, track: Track, days: Days, run: str, pinned: Shelves) -> Iterator[WorkItem]:
    versions, covered = track.current(workspace, pinned), coverage(workspace, track, pinned)
    if not versions or not (chosen := _candidates(covered, days)):
        return
    corrections, corrected = track.read_corrections(workspace, versions)
    if days.stale:
        chosen = sorted(
            {*chosen}.intersection(covered.stale((versions.reference, versions.model, corrected)))
        )
    per_task = workspace.settings.annotate.tweets_per_task
    work = [shard for day in chosen for shard in shards_of(covered, day, any(days), per_task)]
    total = sum(shard.weight for shard in work)
    logger.info("%s", f"Planned {track.name} for {total:,} tweets of {named_days(chosen)}.")

    per_task, before, shares = max(per_task, total // _MOST_ITEMS), 0, dict[int, list[Shard]]()
    for shard in work:
        shares.setdefault(before // per_task, []).append(shard)
        before += shard.weight
    # The artifact and not its version, since a deletion gives the same version a new folder.
    reference, now = pinned[track.reference.kind].find(versions.reference), datetime.now(UTC)
    recipe = fingerprint((reference, versions.model, corrected, any(days)))
    for share in shares.values():
        yield WorkItem(
            track.name, run, pinned.commit, now, any(days), versions, corrections, corrected, recipe, share
        )


def shards_of(covered: Coverage, day: str, is_redo: bool, per_task: int) -> Iterator[Shard]:
    if file := covered.tweets.files.get(day):
        size, done = min(_TWEETS_PER_SHARD, per_task), 0 if is_redo else covered.annotated(day)
        for start in range(0, file.rows, size):
            stop = min(start + size, file.rows)
            # New tweets come last in their file.
            weight = max(0, stop - max(start, done))
            yield Shard(file.name, file_name(covered.annotations, day), start, stop, weight)


def named_days(days: Sequence[str]) -> str:
    """For messages, which call all the partitions of undated tweets by one name."""
    dated = [day for day in days if not day.startswith(UNDATED)]
    named = [f"{len(dated):,} days, {dated[0]} to {dated[-1]}"] if len(dated) > 3 else dated
    return ", ".join([*named, *["unknown date"] * (len(dated) < len(days))]) or "no day"
