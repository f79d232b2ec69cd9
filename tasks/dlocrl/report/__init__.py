"""The explorer: one HTML file that opens offline."""

from datetime import date

from dlocrl.lake.locations import Location, write_file
from dlocrl.places.track import PLACES
from dlocrl.report import health
from dlocrl.report.assessment import Assessment, assess
from dlocrl.report.page import About, render
from dlocrl.stages.forget import apply_deletions
from dlocrl.workspace import Workspace


def write_report(
    workspace: Workspace,
    target: Location | None = None,
    first_day: date | None = None,
    last_day: date | None = None,
    min_confidence: float | None = None,
    has_posts: bool = True,
) -> Location:
    """Write the page. It quotes tweets, so it is written again if a deletion comes meanwhile."""
    target = target or (workspace.report if has_posts else workspace.root / "report-no-posts.html")
    while True:
        revision = workspace.lake.deletions().revision
        apply_deletions(workspace)
        about = _about(workspace, assess(workspace, min_confidence))
        with workspace.connect() as connection:
            connection.execute("SET VARIABLE min_link_confidence = ?", [min_confidence])
            page = render(connection, about, workspace.settings.map, first_day, last_day, has_posts)
        if workspace.lake.deletions().revision == revision:
            write_file(target, page.encode())
            if workspace.lake.deletions().revision == revision:
                return target
            target.unlink(missing_ok=True)


def _about(workspace: Workspace, assessment: Assessment) -> About:
    status, shown = assessment.status, assessment.status.tracks[PLACES.name]
    return About(
        name=workspace.root.name,
        time_zone=workspace.settings.time_zone,
        accuracy=assessment.accuracy,
        data=health.data_quality(status),
        to_do=assessment.to_do,
        versions=f"Catalogue {shown.reference.current or 'not built'}, model {shown.model.current}.",
        state=assessment.state,
    )
