"""A workspace's status in words, for both `dlocrl status` and the report."""

from collections.abc import Mapping, Sequence
from typing import Any

from dlocrl.store.status import Status

TASKS = {"recognition": "Recognition", "linking": "Linking on gold spans", "end_to_end": "End to end"}
ENTITY_TASKS = {"segmentation": "Entity spans", "typed": "Typed entities"}
NAMES_SHOWN = 5


def score_rows(status: Status) -> list[Mapping[str, Any]]:
    """A task with nothing to score against is left out, rather than shown as zero."""
    models = [(status.metrics, TASKS), (status.entities.metrics if status.entities else {}, ENTITY_TASKS)]
    return [
        {"split": split, "task": title, **scores}
        for metrics, tasks in models
        for split in ("dev", "test")
        for task, title in tasks.items()
        if (scores := (metrics.get(split) or {}).get(task)) and scores["gold"]
    ]


def score_caveat(status: Status, is_sample: bool) -> str | None:
    if is_sample:
        return "These scores come from the synthetic sample. They say nothing about real tweets."
    caveats = []
    if status.label_source == "weak":
        caveats.append(
            "These scores come from weak labels that the pipeline made itself, and overstate accuracy."
            " Put labelled tweets in inbox/labels for a real measure."
        )
    if status.entities and status.entities.label_source == "train":
        caveats.append(
            "The entity model's dev scores come from its training labels, as there are too few for a dev set,"
            " and overstate accuracy."
        )
    return " ".join(caveats) or None


def to_do(status: Status) -> list[str]:
    """What is waiting or wrong, each with its remedy."""
    notes = []
    if status.catalog.current is None:
        notes.append("No catalogue yet: put files in inbox/checkins or inbox/venues, then `dlocrl run`.")
    elif status.model.current is None:
        notes.append("No model yet: run `dlocrl train`.")
    if status.entities and status.entities.model.current is None:
        notes.append(status.entities.missing or "No entity model yet: run `dlocrl train`.")
    waiting = {
        "Dumps still being copied": status.copying_dumps,
        "Dumps waiting for `dlocrl annotate`": status.pending_dumps,
        "Days waiting for `dlocrl annotate`": status.pending_days,
        "Days not made by the current versions and overrides, for `dlocrl backfill --stale`": (
            status.stale_days
        ),
    }
    notes += [f"{title}: {_some(names)}" for title, names in waiting.items() if names]
    refusals = list(status.refused_dumps.values())
    notes += [f"Refused: {message}" for message in refusals[:NAMES_SHOWN]]
    if len(refusals) > NAMES_SHOWN:
        notes.append(f"{len(refusals) - NAMES_SHOWN:,} more files were refused: see the `rejects` view.")
    return notes


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more
