"""Deciding whether to train, and fixing what a run trains on."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dlocrl.errors import DlocrlError
from dlocrl.store.dumps import Dump, scan_inbox
from dlocrl.workspace import Workspace

logger = logging.getLogger(__name__)

KIND = "training"
_INPUTS = b"dlocrl.inputs"


@dataclass(frozen=True)
class Run:
    """A run is named for its inputs, so that after a crash the next one finds its finished steps."""

    workspace: Workspace
    catalog_version: str
    inputs: str

    @classmethod
    def named(cls, workspace: Workspace, name: str) -> "Run":
        catalog_version, _, inputs = name.partition("-")
        return cls(workspace, catalog_version, inputs)

    @property
    def name(self) -> str:
        return f"{self.catalog_version}-{self.inputs}"

    @property
    def folder(self) -> Path:
        return self.workspace.run_dir(KIND, self.name)

    @property
    def catalog_dir(self) -> Path:
        return self.workspace.catalogs.path(self.catalog_version)

    def label_dumps(self) -> list[Dump]:
        dumps = scan_inbox(self.workspace, "labels").dumps
        if _fingerprint(self.workspace, dumps) != self.inputs:
            raise DlocrlError("The labels or the training settings changed during training. Train again.")
        return dumps

    def places(self) -> pa.Table:
        """A place that gains its first visitors counts as new, since the models lean on popularity."""
        pois = pq.read_table(self.catalog_dir / "pois.parquet", columns=["poi_id", "visitor_count"])
        is_visited = pc.greater(pois["visitor_count"].fill_null(0), 0).cast(pa.string())
        return pa.table({"place": pc.binary_join_element_wise(pois["poi_id"], is_visited, " ")})

    def record_attempt(self) -> None:
        """Promoted or not, the same inputs are not tried again."""
        with self.workspace.replacing(_attempt_file(self.workspace)) as path:
            pq.write_table(self.places().replace_schema_metadata({_INPUTS: self.inputs}), path)


def plan_training(workspace: Workspace, force: bool = False) -> str | None:
    """The name of the run to do, or None if nothing has changed enough."""
    workspace.clear_leftovers()
    labels = scan_inbox(workspace, "labels")
    if labels.copying:
        raise DlocrlError(
            f"inbox/labels/{labels.copying[0]} is still being written. Train once it is complete."
        )
    with workspace.catalogs.lock():
        catalog_version = workspace.catalogs.current()
        if catalog_version is None:
            raise DlocrlError("There is no catalogue to train for. Run `dlocrl catalog` first.")
        run = Run(workspace, catalog_version, _fingerprint(workspace, labels.dumps))
        if not len(run.places()):
            raise DlocrlError("The catalogue has no places to train for. Add check-ins or a venue list.")
        reason = "it was asked for" if force else _reason_to_train(run)
        if reason is None:
            logger.info("The model is up to date.")
            return None
        logger.info("Training in %s, because %s.", run.folder.name, reason)
    return run.name


def _attempt_file(workspace: Workspace) -> Path:
    return workspace.models.root / "last_attempt.parquet"


def _fingerprint(workspace: Workspace, labels: Sequence[Dump]) -> str:
    # A file's name decides its split.
    files = [(dump.path.name, dump.digest) for dump in labels]
    settings = msgspec.structs.replace(workspace.settings.training, retrain_share=0)
    return hashlib.sha256(msgspec.json.encode([files, settings])).hexdigest()[:16]


def _reason_to_train(run: Run) -> str | None:
    workspace = run.workspace
    if workspace.models.current() is None or not _attempt_file(workspace).exists():
        return "there is no model"
    before, now = pq.read_table(_attempt_file(workspace)), run.places()
    if before.schema.metadata[_INPUTS].decode() != run.inputs:
        return "the labels or the settings changed"
    shared = len(now.filter(pc.is_in(now["place"], before["place"])))
    changed = (len(now) + len(before) - 2 * shared) / len(before)
    if changed and changed >= workspace.settings.training.retrain_share:
        return f"{changed:.0%} of the catalogue's places came or went"
    return None
