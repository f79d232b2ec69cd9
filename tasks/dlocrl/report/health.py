"""A workspace's status in words, for both `dlocrl status` and the report."""

from collections.abc import Sequence

from dlocrl.stages.annotate.planning import named_days
from dlocrl.stages.status import Status

NAMES_SHOWN = 5
FATES = {
    "stored": "were stored",
    "duplicates": "were repeats",
    "deleted": "had been deleted",
    "notices": "were delete notices",
    "skipped": "held no post",
    "rejected": "could not be read (the `rejects` view says why)",
}


def data_quality(status: Status) -> list[str]:
    sentences = []
    if fates := [f"{count:,} {FATES[fate]}" for fate, count in status.records.items() if count]:
        sentences.append(f"Of the records in the files of posts, {', '.join(fates)}.")
    if passed := sum(result.passed for result in status.suites.values()):
        sentences.append(
            "Places, posts and links are checked for missing, repeated and impossible values before they are"
            f" published. At their latest run, {passed:,} such checks passed."
        )
    return sentences + [
        f"New rows of {table} were held back, as these checks failed: {'; '.join(result.failed)}."
        for table, result in status.suites.items()
        if result.failed
    ]


def to_do(status: Status) -> list[str]:
    """What is waiting or wrong, each with its remedy."""
    notes = []
    for part in status.tracks.values():
        reference, model = part.track.reference, part.track.model
        if not (part.reference.current or reference.is_optional):
            notes.append(f"No {reference.noun} yet: put files in {reference.folders}, then `dlocrl run`.")
        elif not part.model.current:
            notes.append(part.missing or f"No {model.noun} yet: run `dlocrl train`.")
    if status.is_deletion_unfinished:
        notes.append("A deletion is under way, or was cut short: `dlocrl annotate` finishes it.")
    waiting = {
        "Dumps still being copied": status.copying_dumps,
        "Dumps waiting for `dlocrl annotate`": status.pending_dumps,
    }
    notes += [f"{title}: {_some(names)}" for title, names in waiting.items() if names]
    due = {
        "Days waiting for `dlocrl annotate`": status.pending_days,
        "Days not made by the current versions and overrides, for `dlocrl backfill --stale`": (
            status.stale_days
        ),
    }
    notes += [f"{title}: {named_days(days)}" for title, days in due.items() if days]
    refusals = list(status.refused_dumps.values())
    notes += [f"Refused: {message}" for message in refusals[:NAMES_SHOWN]]
    if len(refusals) > NAMES_SHOWN:
        notes.append(f"{len(refusals) - NAMES_SHOWN:,} more files were refused: see the `rejects` view.")
    return notes


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more
