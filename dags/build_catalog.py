"""Builds the venue catalogue from check-ins and venue lists.

It reads `inbox/checkins` and `inbox/venues`, and does nothing if they are unchanged. A catalogue that fails
its checks is not published, and the previous one stays in use.

A new catalogue starts `train_models`, even when this run ends as failed because a file was refused.
"""

import os

from airflow.sdk import get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException

from dlocrl.airflow.wiring import City, cities, conclude, switch


def build_catalog(city: City) -> None:
    catalog = city.asset("catalog")

    @task
    def build() -> None:
        from dlocrl.catalog import build_catalog

        build_catalog(city.workspace(), **get_current_context()["params"])

    @task(trigger_rule="all_done", inlets=[catalog], outlets=[catalog])
    def announce() -> None:
        context, workspace = get_current_context(), city.workspace()
        version = workspace.catalogs.current()
        events = context["inlet_events"][catalog]
        is_known = len(events) > 0 and events[-1].extra == {"version": version}
        if version is None or (is_known and workspace.models.current()):
            raise AirflowSkipException("There is no new catalogue.")
        context["outlet_events"][catalog].extra = {"version": version}

    with city.dag(
        "build_catalog",
        __doc__,
        schedule=os.environ.get("DLOCRL_CATALOG_SCHEDULE", "0 22 * * *"),
        max_active_runs=1,
        params={
            "force": switch("Force", "Build even if the inputs are unchanged."),
            "accept_drift": switch("Accept drift", "Publish a catalogue that is much smaller than the last."),
        },
    ):
        conclude([build()], announce())


for city in cities():
    build_catalog(city)
