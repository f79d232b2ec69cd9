"""The places track."""

from pathlib import Path
from typing import Any

import msgspec

from dlocrl.labels import settings_for_training
from dlocrl.lake.deletions import Deletions
from dlocrl.places import training
from dlocrl.places.checks import erase_checks
from dlocrl.places.labels import read_label_file
from dlocrl.schema.store import MENTION_OUTPUT
from dlocrl.track import Build, Built, BuiltIn, Model, Reference, Step, Track
from dlocrl.workspace import Workspace
from dlocrl_models.places.base import BASE_MODEL, BASE_VERSION, MODEL_FORMAT, base_card
from dlocrl_models.places.hyperparameters import Hyperparameters


# Each imports its work only when called, so that parsing a DAG and a run with nothing to do stay quick.
def _build(build: Build) -> Built:
    from dlocrl.places.catalog.build import build_catalog

    return build_catalog(build)


def _erase(source: Path, target: Path, deletions: Deletions) -> list[str] | None:
    from dlocrl.places.catalog.erase import erase

    return erase(source, target, deletions)


def _overrides(workspace: Workspace, catalog_dir: Path) -> tuple[Any, str]:
    from dlocrl.places.overrides import load_overrides

    overrides, fingerprint = load_overrides(workspace, catalog_dir)
    return msgspec.to_builtins(overrides), fingerprint


def _preview_venues(workspace: Workspace, path: Path) -> None:
    from dlocrl.readers import check_venues

    check_venues(path, workspace.settings.columns)


def _lacks_edits(workspace: Workspace) -> bool:
    from dlocrl.places.overrides import has_unbuilt_edits

    return has_unbuilt_edits(workspace)


def _catalog_settings(workspace: Workspace) -> object:
    from dlocrl.places.overrides import catalog_edits

    settings = workspace.settings
    return (
        settings.catalog,
        settings.annotate.derive_ids,
        settings.columns,
        list(catalog_edits(workspace).values()),
    )


PLACES = Track(
    "places",
    MENTION_OUTPUT,
    Reference(
        "catalog",
        "catalogue",
        ("checkins", "venues"),
        _build,
        _catalog_settings,
        previews={"venues": _preview_venues},
        lacks_corrections=_lacks_edits,
        reads_current=True,
        erase=_erase,
    ),
    Model(
        kind="model",
        noun="model",
        inboxes=("labels",),
        settings=lambda workspace: (settings_for_training(workspace), Hyperparameters()),
        steps=(Step("recogniser", training.write_recogniser), Step("linker", training.write_linker)),
        holdout=training.holdout,
        read_labels=read_label_file,
        load=lambda *arguments: training.load_annotator(*arguments).annotate,
        score=training.score,
        deciding_tasks=("end_to_end", "recognition"),
        profile=training.profile,
        profile_change=training.profile_change,
        mistakes=training.mistakes,
        missing_input=training.missing_input,
        is_worse=training.is_worse,
        built_in=lambda: BuiltIn(BASE_VERSION, BASE_MODEL, base_card()),
        format=MODEL_FORMAT,
        module="dlocrl_models.places.annotator",
    ),
    corrections=_overrides,
    on_deletion=(erase_checks,),
)
