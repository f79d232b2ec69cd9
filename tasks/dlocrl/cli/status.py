"""`dlocrl status`, laid out for a terminal or as JSON."""

import textwrap
from typing import Any

from msgspec.structs import asdict

from dlocrl.export import text_table
from dlocrl.plain_text import json_text, one_line
from dlocrl.report.assessment import Assessment
from dlocrl.stages.status import Status, VersionStatus
from dlocrl.stages.tracks import TRACKS

RUNS_SHOWN = 8
SUMMARY_WIDTH = 100
STALE_REPORT = "report.html is out of date: `dlocrl report` writes it again."


def describe(assessment: Assessment, is_report_stale: bool) -> str:
    status = assessment.status
    to_do = [*assessment.to_do, *[STALE_REPORT] * is_report_stale]
    overview = [
        ("Tweets", f"{status.tweets:,}"),
        ("Records", ", ".join(f"{count:,} {fate}" for fate, count in status.records.items())),
    ]
    for part in status.tracks.values():
        overview += [
            (part.track.reference.noun.capitalize(), _version(part.reference)),
            (part.track.model.noun.capitalize(), _version(part.model)),
            (part.track.output.table.name.capitalize(), f"{part.rows:,}"),
        ]
    sections = {
        "Accuracy": "\n".join(
            textwrap.fill(one_line(sentence), SUMMARY_WIDTH) for sentence in assessment.accuracy
        ),
        "Last runs (UTC)": _runs(status),
        "To do": "\n".join(map(one_line, to_do)) or "Nothing is pending, stale or refused.",
    }
    shown = (f"{title}\n{textwrap.indent(text, '  ')}" for title, text in sections.items() if text)
    return "\n\n".join([text_table(overview), *shown])


def as_json(assessment: Assessment, is_report_stale: bool) -> str:
    """An optional track's fields lie under its name, which is null while it is not in use."""
    fields, parts = asdict(assessment.status), dict[str, Any]()
    in_use = fields.pop("tracks")
    for track in TRACKS:
        if not (part := in_use.get(track.name)):
            parts[track.name] = None
            continue
        own = {track.reference.kind: part.reference, "model": part.model}
        own |= {"metrics": part.metrics, "label_source": part.label_source}
        if track.is_optional:
            parts[track.name] = own | {"rows": part.rows, "missing": part.missing}
        else:
            parts |= own | {track.output.table.name: part.rows}
    return json_text(parts | fields | {"measured": assessment.measured, "is_report_stale": is_report_stale})


def _version(version: VersionStatus) -> str:
    previous = f" (previous: {version.previous})" if version.previous else ""
    return (version.current or "none") + previous


def _runs(status: Status) -> str:
    return text_table(
        [
            (
                f"{run.started_at:%Y-%m-%d %H:%M}",
                run.stage,
                "ok" if run.is_success else "FAILED",
                f"{run.seconds:,.0f} s",
                textwrap.shorten(run.summary, SUMMARY_WIDTH) if run.is_success else run.summary,
            )
            for run in sorted(status.runs, key=lambda run: run.started_at)[-RUNS_SHOWN:]
        ]
    )
