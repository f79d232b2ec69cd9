"""The steps of the annotate stage, which the DAG runs as tasks and the commands run in one process."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import msgspec
import pyarrow as pa

from dlocrl.errors import DlocrlError, InputAlertError, followed_by
from dlocrl.lake import history
from dlocrl.stages.annotate.planning import Days, WorkItem, named_days, plan
from dlocrl.stages.annotate.publishing import Summary, publish_track
from dlocrl.stages.forget import purge
from dlocrl.stages.ingest import ingest
from dlocrl.stages.tracks import TRACKS, for_each, named
from dlocrl.track import Track
from dlocrl.validation.gate import CheckFailedError, start_checker
from dlocrl.workspace import Workspace

logger = logging.getLogger(__name__)

_MOST_PROBLEMS_SHOWN = 10


def annotate(
    workspace: Workspace,
    days: Days | None = None,
    accept_drift: bool = False,
    tracks: Sequence[Track] = TRACKS,
) -> Summary:
    """Store new dumps, then annotate what is pending, or `days` again. The summary is of the first track."""
    warm_ups = [partial(_warm_up, workspace, track) for track in tracks if track.model.module]
    alerts = ingest(workspace, tracks, warm_ups)
    with followed_by(lambda: raise_alerts(alerts)):
        try:
            items = plan(workspace, days, tracks)
        except DlocrlError:
            with (
                history.recorded(workspace.lake.runs, "annotate"),
                followed_by(lambda: purge(workspace, tracks)),
            ):
                raise
        return publish(workspace, items, accept_drift, tracks)


def _warm_up(workspace: Workspace, track: Track) -> None:
    """Load the model's compiled code, which takes a second. A failure here is reported when it recurs."""
    tweet = pa.table({"text": ["Lunch at Central Station"], "lat": [0.0], "lon": [0.0]})
    track.load(workspace, track.required(workspace), None)(tweet)


def raise_alerts(alerts: list[str]) -> None:
    if alerts:
        raise InputAlertError(_listed("All good input was stored, but some files need a look:", alerts))


def annotate_item(workspace: Workspace, item: Mapping[str, Any], tracks: Sequence[Track] = TRACKS) -> None:
    """Run the model on one item of a plan. Its rows wait in the store for `publish`."""
    from dlocrl.stages.annotate.inference import make_shards

    work = msgspec.convert(item, WorkItem)
    logger.info("Annotating %s", named_days(sorted({shard.day for shard in work.shards})))
    make_shards(workspace, named(work.track, tracks), work, work.shards)


def publish(
    workspace: Workspace,
    items: Iterable[Mapping[str, Any]],
    accept_drift: bool = False,
    tracks: Sequence[Track] = TRACKS,
) -> Summary:
    """Publish each day of a plan that passes its checks, making what is not yet made, and end the run.

    The tracks go in turn, so nothing that befalls a later one can hold up an earlier.
    """
    shares, summaries = msgspec.convert(list(items), list[WorkItem]), dict[str, Summary]()

    def publish_one(track: Track) -> None:
        if own := [share for share in shares if share.track == track.name]:
            work = msgspec.structs.replace(own[0], shards=[shard for share in own for shard in share.shards])
            summaries[track.name] = _publish(workspace, track, work, accept_drift)

    def end() -> None:
        if shares:
            workspace.lake.registry.unpin(shares[0].run)
        purge(workspace, tracks)

    if not shares:
        with history.recorded(workspace.lake.runs, "annotate") as run:
            run.summary = "Nothing to annotate"
            logger.info("%s", run.summary)
    # After a crash the versions stay pinned, for the next try.
    with followed_by(end):
        for_each(tracks, publish_one)
    return summaries.get(tracks[0].name, Summary())


def _publish(workspace: Workspace, track: Track, work: WorkItem, accept_drift: bool) -> Summary:
    name, stage = track.output.table.name, f"{'backfill' if work.is_redo else 'annotate'} {track.name}"
    start_checker()
    with history.recorded(workspace.lake.runs, stage, work.planned_at) as run:
        summary = publish_track(workspace, track, work, accept_drift, run.suites)
        days = named_days(summary.days)
        run.summary = f"Published {summary.mentions:,} {name} from {summary.tweets:,} tweets of {days}"
        logger.info("%s", run.summary)
        if summary.held_back:
            heading = f"The new {name} of these days were not published, and the old ones stay:"
            raise CheckFailedError(_listed(heading, list(summary.held_back.values())))
    return summary


def _listed(heading: str, problems: list[str]) -> str:
    lines = [f"  {problem}" for problem in problems[:_MOST_PROBLEMS_SHOWN]]
    if len(problems) > len(lines):
        lines.append(f"  and {len(problems) - len(lines):,} more")
    return "\n".join([heading, *lines])
