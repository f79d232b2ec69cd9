"""Fills the report's template. Jinja escapes every value but the scripts and the style sheet."""

from datetime import UTC, datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from dlocrl.report import health
from dlocrl.report.figures import figures, written
from dlocrl.report.findings import gather, pieces
from dlocrl.sample import SAMPLE_MARKER
from dlocrl.schema.store import DUMPS
from dlocrl.store.status import status
from dlocrl.workspace import Workspace


def render(workspace: Workspace) -> str:
    state, findings = status(workspace), gather(workspace)
    is_sample = (workspace.root / SAMPLE_MARKER).exists()
    drawn = figures(findings)

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = "{:,}".format
    environment.filters["day"] = written
    environment.policies["json.dumps_function"] = to_json_plotly
    environment.policies["json.dumps_kwargs"] = {}
    return environment.get_template("page.html").render(
        **vars(findings),
        name=workspace.root.name,
        time_zone=workspace.settings.time_zone,
        written_at=datetime.now(UTC),
        is_sample=is_sample,
        status=state,
        scores=health.score_rows(state),
        caveat=health.score_caveat(state, is_sample),
        to_do=health.to_do(state),
        figures={place: figure.to_dict() for place, figure in drawn.items()},
        plotly=get_plotlyjs() if drawn else "",
        pieces=pieces,
        fates={column.name: column.description for column in DUMPS.columns},
    )
