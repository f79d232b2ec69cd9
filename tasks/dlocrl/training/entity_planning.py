"""Deciding whether to train the entity model."""

import logging
from collections import Counter
from pathlib import Path

import msgspec
import pyarrow.parquet as pq

from dlocrl.store.stamp import missing_entity_input
from dlocrl.training.runs import CARD, TrainingRun
from dlocrl.versions import Versions
from dlocrl.workspace import Workspace
from dlocrl_models.settings import EntitySettings, Section

logger = logging.getLogger(__name__)


class _Attempt(msgspec.Struct):
    inputs: str
    filled: dict[str, int]
    types: frozenset[str]


class _Card(msgspec.Struct):
    entity_settings: EntitySettings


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

    def is_comparable(self, current: Path) -> bool:
        """Whoever goes back to the fast base tagger means to give up some accuracy."""
        card = msgspec.json.decode((current / CARD).read_bytes(), type=_Card)
        return card.entity_settings.base_tagger == self.workspace.settings.entities.base_tagger

    def record_attempt(self) -> None:
        attempt = _Attempt(self.inputs, self._filled(), self._types())
        self.workspace.write(self._attempt_file, msgspec.json.encode(attempt))

    def reason_to_train(self) -> str | None:
        if self.models.current() is None or not self._attempt_file.exists():
            return "there is none"
        before = msgspec.json.decode(self._attempt_file.read_bytes(), type=_Attempt)
        if before.inputs != self.inputs:
            return "the labels or the settings changed"
        lost = before.types - self._types()
        if lost and len(lost) >= len(before.types) * self.workspace.settings.training.retrain_share:
            return f"the knowledge base no longer has {len(lost):,} of its {len(before.types):,} types"
        for column, now in self._filled().items():
            then = before.filled.get(column, 0)
            if now != then and abs(now - then) >= then * self.workspace.settings.training.retrain_share:
                return f"the knowledge base went from {then:,} values of {column} to {now:,}"
        return None

    def _types(self) -> frozenset[str]:
        names = msgspec.json.decode(
            (self.knowledge_dir / "index" / "types.json").read_bytes(), type=list[str]
        )
        return frozenset(name.casefold() for name in names)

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
