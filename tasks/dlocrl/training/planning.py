"""Deciding whether to train the place models, and fixing what a run trains on."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dlocrl.errors import DlocrlError
from dlocrl.training.runs import TrainingRun
from dlocrl.versions import Versions
from dlocrl.workspace import Workspace

_INPUTS = b"dlocrl.inputs"


class Run(TrainingRun):
    KIND, STAGE, SUBJECT = "training", "train", "model"
    INBOXES = ("labels",)

    @property
    def models(self) -> Versions:
        return self.workspace.models

    @property
    def catalog_dir(self) -> Path:
        return self.workspace.catalogs.path(self.source_version)

    @property
    def _attempt_file(self) -> Path:
        return self.models.root / "last_attempt.parquet"

    def places(self) -> pa.Table:
        """A place that gains its first visitors counts as new, since the models lean on popularity."""
        pois = pq.read_table(self.catalog_dir / "pois.parquet", columns=["poi_id", "visitor_count"])
        is_visited = pc.greater(pois["visitor_count"].fill_null(0), 0).cast(pa.string())
        return pa.table({"place": pc.binary_join_element_wise(pois["poi_id"], is_visited, " ")})

    def record_attempt(self) -> None:
        with self.workspace.replacing(self._attempt_file) as path:
            pq.write_table(self.places().replace_schema_metadata({_INPUTS: self.inputs}), path)

    def reason_to_train(self) -> str | None:
        if self.models.current() is None or not self._attempt_file.exists():
            return "there is no model"
        before, now = pq.read_table(self._attempt_file), self.places()
        if before.schema.metadata[_INPUTS].decode() != self.inputs:
            return "the labels or the settings changed"
        shared = len(now.filter(pc.is_in(now["place"], before["place"])))
        changed = (len(now) + len(before) - 2 * shared) / len(before)
        if changed and changed >= self.workspace.settings.training.retrain_share:
            return f"{changed:.0%} of the catalogue's places came or went"
        return None


def plan_training(workspace: Workspace, force: bool = False) -> str | None:
    """The name of the run to do, or None if nothing has changed enough."""
    workspace.clear_leftovers()
    inputs, _ = Run.scan(workspace)
    with workspace.catalogs.lock():
        catalog_version = workspace.catalogs.current()
        if catalog_version is None:
            raise DlocrlError("There is no catalogue to train for. Run `dlocrl catalog` first.")
        run = Run(workspace, catalog_version, inputs)
        if not len(run.places()):
            raise DlocrlError("The catalogue has no places to train for. Add check-ins or a venue list.")
        return run.start(force)
