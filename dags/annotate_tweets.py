"""Annotates tweets with the places that they name, and with other entities if there is an entity model.

**Nightly, or triggered with no days:** stores new dumps from `inbox/tweets`, annotates whatever is pending,
and refreshes the report. If there is no model yet, `choose` waits for one.

**Triggered with a first and last day, or with stale days:** stores new dumps, then annotates those days again
with the current catalogue and models, and no other day. Days are UTC, and both ends are included.

**An Airflow backfill run** does the same for the day of its logical date. Choose to reprocess all runs, or
days that already have a run are skipped.

Backfills run in the `backfill` pool, so they cannot starve the nightly run. A day that fails its checks is
held back, and the other days are published. The `entities` tasks follow once the places are done, so their
failure holds no place back. With no entity model they are skipped.
"""

import os
from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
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
from dlocrl.store.layers import LayerName

PENDING, ENTITIES = "pending", "with_entities"
Item = dict[str, Any]


def layer_tasks(city: City, layer: LayerName) -> tuple[Any, Any]:
    """The first task and the last."""

    # Entities follow the places however those ended, unless a branch was not chosen.
    @task(trigger_rule="all_success" if layer == "mentions" else "none_skipped")
    def plan() -> list[Item]:
        from dlocrl import annotation

        workspace, request = city.workspace(), requested_days(get_current_context())
        if layer == "mentions":
            annotation.ingest(workspace)
        elif workspace.models.current() is None:
            raise AirflowSkipException("`choose` found no model, and so chose no route.")
        return annotation.plan(workspace, layer=layer, **request)

    @task
    def annotate(item: Item) -> None:
        from dlocrl import annotation

        annotation.annotate_item(city.workspace(), item)

    # With nothing planned, `annotate` is skipped, and refused files must still be reported.
    @task(trigger_rule="none_failed_min_one_success", outlets=[city.asset(layer)])
    def publish(items: list[Item]) -> None:
        from dlocrl import annotation

        annotation.finish(city.workspace(), items, get_current_context()["params"]["accept_drift"], layer)

    items: Any = plan()
    return items, annotate.expand(item=items) >> publish(items)


def route(city: City, group_id: str, default_args: Any, choice: Any, with_entities: Any) -> list[Any]:
    """The tasks that publish."""
    with TaskGroup(group_id, default_args=default_args):
        plan_places, publish_places = layer_tasks(city, "mentions")
        with TaskGroup("entities"):
            plan_entities, publish_entities = layer_tasks(city, "entities")
    choice >> plan_places
    [with_entities, publish_places] >> plan_entities
    return [publish_places, publish_entities]


def annotate_tweets(city: City) -> None:
    @task.branch
    def choose() -> list[str]:
        workspace = city.workspace()
        if workspace.models.current() is None:
            raise NoModelYetError("There is no model yet: `build_catalog` and `train_models` must run first.")
        places = f"{BACKFILL if requested_days(get_current_context()) else PENDING}.plan"
        return [places, ENTITIES] if workspace.entity_models.link.exists() else [places]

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
            "stale": switch("Stale days", "Backfill every day not made by the current versions."),
            "accept_drift": switch("Accept drift", "Publish days whose link rate has collapsed."),
        },
    ):
        choice = choose()
        with_entities = choice >> EmptyOperator(task_id=ENTITIES)
        publishing = [
            *route(city, PENDING, {}, choice, with_entities),
            *route(city, BACKFILL, {"pool": BACKFILL, "priority_weight": 0}, choice, with_entities),
        ]
        conclude(publishing, report())


for city in cities():
    annotate_tweets(city)
