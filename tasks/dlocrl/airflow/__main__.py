"""`python -m dlocrl.airflow` is the `airflow` command with a quicker start, and with `prepare`.

A task is forked from the scheduler or from a Celery worker, and a DAG file is parsed in a fork of the DAG
processor. What the service has imported, they need not. It must run nothing of those libraries: a fork hangs
on the threads that they would start.
"""

import sys
from importlib import import_module

from dlocrl import process
from dlocrl.stages.tracks import TRACKS

FOR_DAG_FILES = ("dlocrl.airflow.wiring", "dlocrl.stages.build", "dlocrl.stages.train")
FOR_TASKS = (
    *FOR_DAG_FILES,
    *("duckdb", "great_expectations", "dlocrl.report"),
    *(track.model.module for track in TRACKS if track.model.module),
)


def main() -> None:
    process.tune()
    from airflow.__main__ import main as airflow
    from airflow.configuration import conf

    command = "".join(sys.argv[1:2])
    runs_tasks = "scheduler" if conf.get("core", "executor") == "LocalExecutor" else "celery"
    for module in {"dag-processor": FOR_DAG_FILES, runs_tasks: FOR_TASKS}.get(command, ()):
        import_module(module)
    if command == "prepare":
        from dlocrl.airflow.prepare import prepare

        prepare()
    else:
        airflow()  # type: ignore[no-untyped-call]


if __name__ == "__main__":
    main()
