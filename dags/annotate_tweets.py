"""Annotates tweets with the places that they name.

**Nightly, or triggered with no days:** stores new dumps from `inbox/tweets`, annotates whatever is pending,
and refreshes the report. If there is no model yet, `choose` waits for one.

**Triggered with a first and last day, or with stale days:** stores new dumps, then annotates those days again
with the current catalogue and models, and no other day. Days are UTC, and both ends are included.

**An Airflow backfill run** does the same for the day of its logical date. Choose to reprocess all runs, or
days that already have a run are skipped.

Backfills run in the `backfill` pool, so they cannot starve the nightly run. A day that fails its checks is
held back, and the other days are published.
"""

import os
from typing import Any

from airflow.sdk import TaskGroup, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException

from dlocrl.airflow.wiring import (
    BACKFILL,
    City,
    NoModelYetError,
    cities,
    conclude,
    day,
    is_backfill_run,
    requested_days,
    switch,
)

PENDING = "pending"
Item = dict[str, Any]


def annotation_tasks(city: City, group_id: str, default_args: Any) -> TaskGroup:
    @task
    def plan() -> list[Item]:
        from dlocrl import annotation

        workspace, request = city.workspace(), requested_days(get_current_context())
        annotation.ingest(workspace)
        return annotation.plan(workspace, **request)

    @task
    def annotate(item: Item) -> None:
        from dlocrl import annotation

        annotation.annotate_item(city.workspace(), item)

    # With nothing planned, `annotate` is skipped, and refused files must still be reported.
    @task(trigger_rule="none_failed_min_one_success", outlets=[city.asset("mentions")])
    def publish(items: list[Item]) -> None:
        from dlocrl import annotation

        annotation.finish(city.workspace(), items, get_current_context()["params"]["accept_drift"])

    with TaskGroup(group_id, default_args=default_args) as group:
        items: Any = plan()
        annotate.expand(item=items) >> publish(items)
    return group


def annotate_tweets(city: City) -> None:
    @task.branch
    def choose() -> str:
        if city.workspace().models.current() is None:
            raise NoModelYetError("There is no model yet: `build_catalog` and `train_models` must run first.")
        return f"{BACKFILL if requested_days(get_current_context()) else PENDING}.plan"

    @task(trigger_rule="all_done")
    def report() -> str:
        from dlocrl.report import write_report

        if is_backfill_run(get_current_context()):
            raise AirflowSkipException("The next nightly run refreshes the report, once for all these days.")
        return str(write_report(city.workspace()))

    with city.dag(
        "annotate_tweets",
        __doc__,
        # At midnight, a backfill's bare --to-date includes that day.
        schedule=os.environ.get("DLOCRL_ANNOTATE_SCHEDULE", "0 0 * * *"),
        params={
            "first_day": day("First day", "To backfill, the first UTC day. Empty annotates what is pending."),
            "last_day": day("Last day", "The last day, included. Empty means only the first."),
            "stale": switch("Stale days", "Backfill every day made by an older catalogue or model."),
            "accept_drift": switch("Accept drift", "Publish days whose link rate has collapsed."),
        },
    ):
        routes = [
            annotation_tasks(city, PENDING, {}),
            annotation_tasks(city, BACKFILL, {"pool": BACKFILL, "priority_weight": 0}),
        ]
        choose() >> routes
        conclude(routes, report())


for city in cities():
    annotate_tweets(city)
