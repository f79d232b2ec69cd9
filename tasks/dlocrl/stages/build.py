"""The build stage: decide whether to build a track's reference data, build it aside, and publish it."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from dlocrl.errors import DlocrlError, InputAlertError, followed_by
from dlocrl.lake import history
from dlocrl.lake.inbox import Dump, Inbox
from dlocrl.lake.registry import Shelf
from dlocrl.lake.tables import ConflictError
from dlocrl.stages.forget import apply_deletions, erased_copy, purge
from dlocrl.stages.manifest import Manifest, fingerprint
from dlocrl.stages.tracks import TRACKS
from dlocrl.track import Build, Track
from dlocrl.validation.gate import start_checker
from dlocrl.workspace import InboxName, Workspace

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BuildResult:
    version: str | None
    is_new: bool


def build(
    workspace: Workspace,
    track: Track,
    force: bool = False,
    accept_drift: bool = False,
    tracks: Sequence[Track] = TRACKS,
) -> BuildResult:
    """Publish a new version, unless the last one was made of the same files and settings.

    Raises `InputAlertError` after publishing if a file was refused or had too many bad rows.
    """
    lake, reference = workspace.lake, track.reference
    if track.is_optional and not any(map(workspace.inbox_files, reference.inboxes)):
        return BuildResult(lake.registry.current(reference.kind), False)
    # Notices among the inputs reach what is stored, even if the build fails.
    with history.recorded(lake.runs, reference.kind) as run, followed_by(lambda: purge(workspace, tracks)):
        while True:
            with suppress(ConflictError):
                apply_deletions(workspace, tracks)
                inboxes = {name: workspace.scan(name) for name in reference.inboxes}
                shelf = lake.registry.shelf(reference.kind)
                if reason := _reason_to_keep(workspace, track, shelf, inboxes, force):
                    run.summary = reason
                    logger.info("%s The %s stays at %s.", reason, reference.noun, shelf.current or "none")
                    return BuildResult(shelf.current, False)
                return _build(workspace, track, tracks, shelf, inboxes, accept_drift, run)


def _reason_to_keep(
    workspace: Workspace, track: Track, shelf: Shelf, inboxes: Mapping[InboxName, Inbox], force: bool
) -> str | None:
    copying = sorted(name for inbox in inboxes.values() for name in inbox.copying)
    if copying and track.reference.needs_every_file:
        return f"{copying[0]} is still being written."
    if force or not shelf.current:
        return None
    # Compared with the newest version and not the current one, or the next run would undo a rollback.
    newest = shelf.artifacts[-1].version
    last = Manifest.read(workspace.lake.registry.location(shelf.kind, newest))
    if rewritten := [name for name in copying if name in last.file_names]:
        return f"{rewritten[0]}, which the {track.reference.noun} was made from, is being written again."
    now = _manifest(workspace, track, (inbox.dumps for inbox in inboxes.values()))
    if (last.digests, last.settings) != (now.digests, now.settings):
        return None
    if last.is_stale and newest == shelf.current:
        return None
    for alert in last.alerts:
        logger.warning("%s", alert)
    return "The inputs are unchanged."


def _manifest(workspace: Workspace, track: Track, inboxes: Iterable[list[Dump]]) -> Manifest:
    lists = list(inboxes)
    return Manifest(
        [sorted(dump.digest for dump in dumps) for dumps in lists],
        fingerprint(track.reference.settings(workspace)),
        [dump.name for dumps in lists for dump in dumps],
    )


def _build(
    workspace: Workspace,
    track: Track,
    tracks: Sequence[Track],
    shelf: Shelf,
    inboxes: Mapping[InboxName, Inbox],
    accept_drift: bool,
    run: history.Run,
) -> BuildResult:
    lake, reference = workspace.lake, track.reference
    if not any(inbox.dumps for inbox in inboxes.values()):
        places = " or ".join(str(workspace.inbox(name)) for name in reference.inboxes)
        raise DlocrlError(f"There is nothing to build a {reference.noun} from. Put your files in {places}.")
    with lake.scratch() as scratch:
        dumps = {name: [d.fetched(scratch / name) for d in inbox.dumps] for name, inbox in inboxes.items()}
        current = None
        if shelf.current and reference.reads_current:
            current = lake.registry.hold(shelf.kind, shelf.current, scratch / "current")
        (folder := scratch / "version").mkdir()
        settings = fingerprint(reference.settings(workspace))
        start_checker()
        built = reference.build(Build(workspace, dumps, folder, current, accept_drift, run.suites))
        manifest = _manifest(
            workspace, track, ([*filter(Dump.is_unchanged, some)] for some in dumps.values())
        )
        manifest.settings, manifest.alerts = settings, list(built.alerts)
        manifest.write(folder)
        version = _publish(workspace, track, tracks, shelf, folder, built.deletions_revision)
    run.summary = f"Published {reference.noun} {version}, with {built.contents}."
    logger.info("%s", run.summary)
    if built.alerts:
        raise InputAlertError("\n".join([*built.alerts, f"The rest is in {reference.noun} {version}."]))
    return BuildResult(version, True)


def _publish(
    workspace: Workspace, track: Track, tracks: Sequence[Track], started: Shelf, folder: Path, revision: int
) -> str:
    """A deletion may have come since the files were read. Another build means that this one starts again."""
    lake = workspace.lake
    while True:
        apply_deletions(workspace, tracks)
        shelf, deletions = lake.registry.shelf(started.kind), lake.deletions()
        if shelf.current != started.current:
            raise ConflictError
        if deletions.revision > revision and track.reference.erase:
            target = folder.with_name(uuid4().hex)
            if erased_copy(track, folder, target, deletions.since(revision)) is not None:
                folder = target
        revision = deletions.revision
        with suppress(ConflictError):
            return lake.registry.publish(shelf, folder, track.reference.format)
