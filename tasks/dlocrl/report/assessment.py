"""A workspace's status, with how accurate its results are and whether its report shows them."""

import re
from dataclasses import dataclass

from dlocrl.errors import DlocrlError
from dlocrl.labelling.measure import Measured, measure
from dlocrl.places.checks import MEASURE_FILE, read_checks
from dlocrl.places.track import PLACES
from dlocrl.report import health
from dlocrl.report.accuracy import SAMPLE_NOTE, accuracy
from dlocrl.sample import SAMPLE_MARKER
from dlocrl.stages.manifest import fingerprint
from dlocrl.stages.status import Status, status
from dlocrl.workspace import Workspace
from dlocrl_models.places.base import base_card


@dataclass(frozen=True)
class Assessment:
    status: Status
    measured: Measured | None
    accuracy: list[str]
    to_do: list[str]
    state: str
    """Changes with anything that the report is made from."""


def assess(workspace: Workspace, min_confidence: float | None = None) -> Assessment:
    """The status in words. The accuracy of places comes first, as the report is about them."""
    found, settings, checks, measured = status(workspace), workspace.settings, [], None
    parts, to_do = found.tracks.values(), health.to_do(found)
    try:
        checks = read_checks(workspace, MEASURE_FILE)
    except DlocrlError as error:
        to_do.append(f"The checks of `dlocrl review` are left out. {error}")
    if checks:
        with workspace.connect() as connection:
            connection.execute("SET VARIABLE min_link_confidence = ?", [min_confidence])
            measured = measure(connection, checks)
    sentences = [
        *([SAMPLE_NOTE] if (workspace.root / SAMPLE_MARKER).exists() else []),
        *accuracy(found.tracks[PLACES.name].metrics, measured, base_card().get("left_out", {})),
        *(sentence for part in parts for sentence in part.track.model.describe_scores(part.metrics)),
    ]
    to_do += [
        f"The {reference.noun} lacks the latest changes in overrides.csv: `dlocrl backfill --stale`."
        for reference in (part.track.reference for part in parts)
        if reference.lacks_corrections(workspace)
    ]
    state = fingerprint((found.revision, checks, settings.time_zone, settings.min_link_confidence))
    return Assessment(found, measured, sentences, to_do, state)


def is_report_stale(workspace: Workspace, state: str) -> bool:
    if not workspace.report.exists():
        return False
    with workspace.report.open("rb") as page:
        written = re.search(rb'name="dlocrl-state" content="(\w*)"', page.read(1_000))
    return written is None or written[1].decode() != state
