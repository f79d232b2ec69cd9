"""Where a workspace stands."""

import logging
from collections.abc import Sequence
from typing import Any

import msgspec
import pyarrow as pa

from dlocrl.errors import DlocrlError
from dlocrl.lake import history
from dlocrl.lake.registry import Shelf, Shelves
from dlocrl.lake.tables import read_groups
from dlocrl.schema.store import REJECTS
from dlocrl.stages import receipts
from dlocrl.stages.annotate.coverage import Coverage
from dlocrl.stages.annotate.planning import coverage
from dlocrl.stages.tracks import TRACKS
from dlocrl.track import Track
from dlocrl.validation.gate import SuiteResult
from dlocrl.workspace import Workspace

logger = logging.getLogger(__name__)


class VersionStatus(msgspec.Struct):
    current: str | None
    previous: str | None
    kept: list[str]


class TrackStatus(msgspec.Struct):
    track: Track
    reference: VersionStatus
    model: VersionStatus
    metrics: dict[str, Any]
    label_source: str | None
    rows: int
    missing: str | None
    """What it lacks to have a model."""


class Status(msgspec.Struct):
    """Days are partition names: `2024-03-01`, or `undated-000001`. Runs come oldest first.

    A day is pending or stale if it is for any track.
    """

    tracks: dict[str, TrackStatus]
    """Those that are in use, by name."""
    tweets: int
    pending_dumps: list[str]
    copying_dumps: list[str]
    refused_dumps: dict[str, str]
    pending_days: list[str]
    stale_days: list[str]
    records: dict[str, int]
    runs: list[history.Run]
    suites: dict[str, SuiteResult]
    is_deletion_unfinished: bool
    revision: str
    """Changes with any commit to tweets, annotations or the current versions."""


def status(workspace: Workspace, tracks: Sequence[Track] = TRACKS) -> Status:
    lake = workspace.lake
    shelves, runs = lake.registry.shelves(), lake.runs.snapshot().records(history.Run)
    inbox, known = workspace.scan("tweets"), receipts.load(lake.dumps.snapshot())
    covered = {track.name: coverage(workspace, track, shelves) for track in tracks}
    active = [track for track in tracks if track.is_active(workspace, shelves)]
    refused = {name: why for track in tracks for name, why in _refused_by_build(workspace, track).items()}
    return Status(
        tracks={
            track.name: _track_status(workspace, track, shelves, covered[track.name])
            for track in tracks
            if track.is_in_use(workspace)
        },
        tweets=sum(file.rows for file in lake.tweets.snapshot().files.values()),
        pending_dumps=[dump.name for dump in receipts.unread(workspace, inbox.dumps, known)],
        copying_dumps=inbox.copying,
        refused_dumps=refused
        | {
            dump.name: refusal
            for dump in inbox.dumps
            if dump.digest in known and (refusal := known[dump.digest].refusal)
        },
        pending_days=sorted({day for track in active for day in covered[track.name].pending()}),
        stale_days=sorted(
            {day for t in active for day in _stale_days(workspace, t, shelves, covered[t.name])}
        ),
        records=receipts.record_counts(known.values()),
        runs=runs,
        suites=history.latest_suites(runs),
        is_deletion_unfinished=lake.is_deletion_unfinished(),
        revision=lake.revision(),
    )


def _stale_days(workspace: Workspace, track: Track, shelves: Shelves, covered: Coverage) -> list[str]:
    if not (versions := track.current(workspace, shelves)):
        return []
    try:
        _, corrected = track.read_corrections(workspace, versions)
    except DlocrlError as error:
        logger.warning("Stale days are not known until this is put right: %s", error)
        return []
    return covered.stale((versions.reference, versions.model, corrected))


def _track_status(workspace: Workspace, track: Track, shelves: Shelves, covered: Coverage) -> TrackStatus:
    model = track.current_model(shelves) if track.is_active(workspace, shelves) else None
    card = track.card(workspace) if model else {}
    return TrackStatus(
        track=track,
        reference=_version_status(shelves[track.reference.kind]),
        model=_version_status(shelves[track.model.kind], model),
        metrics=card.get("metrics", {}),
        label_source=card.get("label_source"),
        rows=covered.found,
        missing=None if model else track.model.missing_input(workspace),
    )


def _refused_by_build(workspace: Workspace, track: Track) -> dict[str, str]:
    try:
        location = workspace.lake.registry.location(track.reference.kind) / f"{REJECTS.name}.parquet"
        refused = [rows.filter(rows["line"].is_null()) for rows in read_groups(location)]
    except (DlocrlError, OSError, pa.ArrowInvalid):
        # A missing or damaged catalogue must not hide the rest.
        return {}
    return {row["dump"]: row["reason"] for rows in refused for row in rows.to_pylist()}


def _version_status(shelf: Shelf, current: str | None = None) -> VersionStatus:
    current = current or shelf.current
    return VersionStatus(current, shelf.previous(current), [artifact.version for artifact in shelf.artifacts])
