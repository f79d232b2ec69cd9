"""A first look at a build's new files, for someone who waits at the terminal while Airflow starts."""

import logging
from collections.abc import Sequence

from dlocrl.errors import DlocrlError, RefusedFileError
from dlocrl.stages.manifest import Manifest
from dlocrl.stages.tracks import TRACKS
from dlocrl.track import Reference, Track
from dlocrl.workspace import Workspace

logger = logging.getLogger(__name__)


def preview_new_files(workspace: Workspace, tracks: Sequence[Track] = TRACKS) -> None:
    """Name each refused file now. The run goes on unless that leaves it nothing to work from."""
    references = [track.reference for track in tracks]
    faults = [fault for reference in references for fault in _faults(workspace, reference)]
    others = (name for r in references for name in r.inboxes if name not in r.previews)
    is_built = any(workspace.lake.registry.current(reference.kind) for reference in references)
    refusals = list(filter(None, faults))
    if refusals and refusals == faults and not is_built and not any(map(workspace.inbox_files, others)):
        raise DlocrlError("\n".join(refusals))
    for refusal in refusals:
        logger.warning("%s The run goes on without it.", refusal)


def _faults(workspace: Workspace, reference: Reference) -> list[str | None]:
    """For each file that the current version was not made from, why it is refused, or None."""
    registry, known, faults = workspace.lake.registry, set[str](), list[str | None]()
    if reference.previews and registry.current(reference.kind):
        known = known.union(*Manifest.read(registry.location(reference.kind)).digests)
    for inbox, preview in reference.previews.items():
        for dump in (dump for dump in workspace.scan(inbox).dumps if dump.digest not in known):
            with workspace.lake.scratch() as scratch:
                try:
                    preview(workspace, dump.fetched(scratch).path)
                    faults.append(None)
                except (RefusedFileError, PermissionError, FileNotFoundError) as error:
                    faults.append(f"inbox/{inbox}/{dump.name} was refused. {error}")
    return faults
