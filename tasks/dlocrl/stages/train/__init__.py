"""The train stage: `plan`, `run_step` for each of the model's steps, then `promote`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dlocrl.errors import DlocrlError
from dlocrl.stages.tracks import TRACKS
from dlocrl.stages.train.examples import overdue
from dlocrl.stages.train.planning import plan, reason_to_train
from dlocrl.stages.train.promotion import promote
from dlocrl.stages.train.steps import run_step
from dlocrl.track import Track
from dlocrl.workspace import Workspace

__all__ = ["evaluate", "has_overdue_model", "is_due", "plan", "promote", "run_step", "train"]


def train(workspace: Workspace, track: Track, force: bool = False) -> str | None:
    """The new model's version, or None if there was nothing to do or the new model was worse."""
    run = plan(workspace, track, force)
    if run is None:
        return None
    for step in track.model.steps:
        run_step(workspace, track, run, step.name)
    return promote(workspace, track, run)


def is_due(workspace: Workspace, track: Track) -> bool:
    """Unusable labels count too, so that it is training that reports them."""
    try:
        return bool(reason_to_train(workspace, track))
    except DlocrlError:
        return True


def has_overdue_model(workspace: Workspace, tracks: Sequence[Track] = TRACKS) -> bool:
    """Whether it is time to replace a model that learnt from a deleted post."""
    return any(overdue(workspace, track) and is_due(workspace, track) for track in tracks)


def evaluate(
    workspace: Workspace, track: Track, labels_path: Path, with_errors: bool = False
) -> dict[str, Any]:
    """The scores of the current versions with the user's corrections, as the nightly run would use them."""
    model, versions = track.model, track.required(workspace)
    reference_dir = track.reference_dir(workspace, versions.reference)
    tweets = model.read_labels(workspace, labels_path, reference_dir)
    if not tweets:
        raise DlocrlError(f"{labels_path.name} holds no labelled tweets.")
    corrections, _ = track.read_corrections(workspace, versions)
    given = track.model_dir(workspace, versions.model), reference_dir, corrections, tweets
    errors = {"errors": model.mistakes(*given)} if with_errors and model.mistakes else {}
    return {**model.score(*given), **errors}
