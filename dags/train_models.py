"""Trains the recogniser and the linker, and promotes them if they are no worse.

A new catalogue starts this DAG. Trigger it by hand after adding labels or changing the `[training]` settings.

It trains only if there is no model, the labels or settings changed, or enough of the catalogue changed.
Otherwise its tasks are skipped. Training needs the `gpu` pool, and a worker on the `gpu` queue.
"""

from typing import Any

from airflow.sdk import AssetTriggeredTimetable, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException

from dlocrl.airflow.wiring import GPU, City, cities, switch


def train_models(city: City) -> None:
    model = city.asset("model")

    @task
    def plan() -> str:
        from dlocrl import training

        run = training.plan_training(city.workspace(), force=get_current_context()["params"]["force"])
        if run is None:
            raise AirflowSkipException("The current model is up to date.")
        return run

    @task(queue=GPU, pool=GPU)
    def train_recogniser(run: str) -> None:
        from dlocrl import training

        training.train_recogniser(city.workspace(), run)

    @task(queue=GPU, pool=GPU)
    def train_linker(run: str) -> None:
        from dlocrl import training

        training.train_linker(city.workspace(), run)

    @task(queue=GPU, pool=GPU, outlets=[model])
    def evaluate_and_promote(run: str) -> None:
        from dlocrl import training

        version = training.evaluate_and_promote(city.workspace(), run)
        if version is None:
            raise AirflowSkipException("The new model is worse on dev, so the current one stays.")
        get_current_context()["outlet_events"][model].extra = {"version": version}

    with city.dag(
        "train_models",
        __doc__,
        schedule=AssetTriggeredTimetable(city.asset("catalog"), batch_asset_events=True),
        max_active_runs=1,
        params={"force": switch("Force", "Train even if nothing has changed.")},
    ):
        run: Any = plan()
        train_recogniser(run) >> train_linker(run) >> evaluate_and_promote(run)


for city in cities():
    train_models(city)
