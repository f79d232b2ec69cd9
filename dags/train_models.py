"""Trains the recogniser, the linker and any entity model, and promotes them if they are no worse.

A new catalogue or knowledge base starts this DAG. Trigger it by hand after adding labels or changing the
`[training]` or `[entities]` settings.

It trains only if there is no model, the labels or settings changed, or enough of the catalogue or knowledge
base changed. Otherwise its tasks are skipped, as the `entities` tasks are without a knowledge base and typed
labels. Training needs the `gpu` pool, and a worker on the `gpu` queue.
"""

from typing import Any

from airflow.sdk import Asset, AssetTriggeredTimetable, TaskGroup, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException

from dlocrl.airflow.wiring import GPU, City, cities, conclude, switch


def planned(run: str | None) -> str:
    if run is None:
        raise AirflowSkipException("There is nothing to train.")
    return run


def announce_promotion(model: Asset, version: str | None) -> None:
    if version is None:
        raise AirflowSkipException("The new model is worse on dev, so the current one stays.")
    get_current_context()["outlet_events"][model].extra = {"version": version}


def place_tasks(city: City) -> Any:
    model = city.asset("model")

    @task
    def plan() -> str:
        from dlocrl import training

        return planned(training.plan_training(city.workspace(), get_current_context()["params"]["force"]))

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

        announce_promotion(model, training.evaluate_and_promote(city.workspace(), run))

    run: Any = plan()
    return train_recogniser(run) >> train_linker(run) >> evaluate_and_promote(run)


def entity_tasks(city: City) -> TaskGroup:
    model = city.asset("entity_model")

    # After the place models, however their training ended, so that they never wait for the GPU.
    @task(trigger_rule="all_done")
    def plan() -> str:
        from dlocrl import training

        force = get_current_context()["params"]["force"]
        return planned(training.plan_entity_training(city.workspace(), force))

    @task(queue=GPU, pool=GPU)
    def train(run: str) -> None:
        from dlocrl import training

        training.train_entity_model(city.workspace(), run)

    @task(queue=GPU, pool=GPU, outlets=[model])
    def evaluate_and_promote(run: str) -> None:
        from dlocrl import training

        announce_promotion(model, training.promote_entity_model(city.workspace(), run))

    with TaskGroup("entities") as group:
        run: Any = plan()
        train(run) >> evaluate_and_promote(run)
    return group


for city in cities():
    with city.dag(
        "train_models",
        __doc__,
        schedule=AssetTriggeredTimetable(
            city.asset("catalog") | city.asset("knowledge"), batch_asset_events=True
        ),
        max_active_runs=1,
        params={"force": switch("Force", "Train even if nothing has changed.")},
    ):
        conclude([place_tasks(city)], entity_tasks(city))
