"""Deciding whether to train the entity model."""

import logging
from collections import Counter
from pathlib import Path

import msgspec
import pyarrow.parquet as pq

from dlocrl.store.stamp import missing_entity_input
from dlocrl.training.runs import TrainingRun
from dlocrl.versions import Versions
from dlocrl.workspace import Workspace
from dlocrl_models.settings import Section

logger = logging.getLogger(__name__)


class _Attempt(msgspec.Struct):
    inputs: str
    filled: dict[str, int]


class EntityRun(TrainingRun):
    KIND, STAGE, SUBJECT = "entity-training", "train entities", "entity model"
    INBOXES = ("entity_labels", "entity_links", "pos_tags")

    @classmethod
    def settings_used(cls, workspace: Workspace) -> list[Section]:
        return [*super().settings_used(workspace), workspace.settings.entities]

    @property
    def models(self) -> Versions:
        return self.workspace.entity_models

    @property
    def knowledge_dir(self) -> Path:
        return self.workspace.knowledge.path(self.source_version)

    @property
    def _attempt_file(self) -> Path:
        return self.models.root / "last_attempt.json"

    def record_attempt(self) -> None:
        self.workspace.write(self._attempt_file, msgspec.json.encode(_Attempt(self.inputs, self._filled())))

    def reason_to_train(self) -> str | None:
        if self.models.current() is None or not self._attempt_file.exists():
            return "there is none"
        before = msgspec.json.decode(self._attempt_file.read_bytes(), type=_Attempt)
        if before.inputs != self.inputs:
            return "the labels or the settings changed"
        for column, now in self._filled().items():
            then = before.filled.get(column, 0)
            if now != then and abs(now - then) >= then * self.workspace.settings.training.retrain_share:
                return f"the knowledge base went from {then:,} values of {column} to {now:,}"
        return None

    def _filled(self) -> dict[str, int]:
        """The values in each column. A new name needs no training, but a statistic that was missing does."""
        counts: Counter[str] = Counter()
        for table in ("kb_entities", "kb_names"):
            metadata = pq.read_metadata(self.knowledge_dir / f"{table}.parquet")
            for group in map(metadata.row_group, range(metadata.num_row_groups)):
                for column in map(group.column, range(group.num_columns)):
                    filled = column.statistics.num_values if column.is_stats_set else column.num_values
                    counts[f"{table}.{column.path_in_schema.partition('.')[0]}"] += filled
        return counts


def plan_entity_training(workspace: Workspace, force: bool = False) -> str | None:
    """The name of the run to do. None if an input is missing, or nothing has changed enough."""
    if missing := missing_entity_input(workspace):
        logger.warning("%s", missing)
    if missing or not workspace.knowledge.current():
        return None
    inputs, _ = EntityRun.scan(workspace)
    with workspace.knowledge.lock():
        return EntityRun(workspace, str(workspace.knowledge.current()), inputs).start(force)
