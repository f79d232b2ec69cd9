"""`dlocrl run`: the three DAGs in turn, in this process, on a throwaway SQLite database."""

import logging
import os
import signal
import sys
from contextlib import redirect_stdout
from typing import cast

from dlocrl.airflow.config import configure, private_home
from dlocrl.errors import DlocrlError
from dlocrl.workspace import Workspace

logger = logging.getLogger(__name__)
LOG_FILE = "last-run.log"


def run_once(workspace: Workspace) -> None:
    """As under the scheduler, a failed DAG stops the next only if that is left with nothing to work from."""
    if "airflow" in sys.modules:
        raise DlocrlError("Airflow is already set up in this process: start `dlocrl run` in a new one.")
    # Airflow logs to whatever standard output is at its import, until the process ends.
    log = (private_home(workspace) / LOG_FILE).open("w", encoding="utf-8", buffering=1)
    with workspace.lake.scratch() as home, redirect_stdout(log):
        environment = configure(workspace, home)
        os.environ.clear()
        os.environ.update(environment)
        failures = _run_dags(workspace)
    # A mapped task and then `publish` may fail for one cause.
    failures = list({str(failure): failure for failure in failures}.values())
    for failure in failures[:-1]:
        logger.error("%s", failure)
    if failures:
        raise failures[-1]


def _run_dags(workspace: Workspace) -> list[BaseException]:
    from airflow.dag_processing.dagbag import DagBag
    from airflow.sdk import DAG, Context
    from airflow.utils.db import initdb

    from dlocrl.resources import resource_dir
    from dlocrl.stages.annotate import is_ready
    from dlocrl.stages.tracks import TRACKS
    from dlocrl.stages.train import has_overdue_model

    failures: list[BaseException] = []

    def keep(context: Context) -> None:
        if isinstance(error := context.get("exception"), BaseException):
            failures.append(error.__cause__ if isinstance(error.__cause__, DlocrlError) else error)

    def run(dag_id: str) -> None:
        logger.info("Running the %s DAG", dag_id)
        dag = cast(DAG, dags[dag_id])
        for task in dag.tasks:
            # Someone is waiting at the terminal, so a failure is kept for them rather than retried.
            task.retries, task.on_failure_callback = 0, [keep]
            task.on_execute_callback = [_let_signals_end_the_process]
        if dag.test(logical_date=None).state != "success" and not failures:
            failures.append(
                DlocrlError(f"The {dag_id} DAG failed: see {private_home(workspace) / LOG_FILE}.")
            )

    initdb()
    dags = DagBag(resource_dir("dags")).dags
    run("build_catalog")
    shelves = workspace.lake.registry.shelves()
    if all(track.current_reference(shelves) for track in TRACKS):
        run("train_models")
    if is_ready(workspace):
        run("annotate_tweets")
        if not failures and has_overdue_model(workspace):
            run("train_models")
    return failures


def _let_signals_end_the_process(context: object) -> None:
    """Airflow's task runner would swallow them and go on. Every stage is safe to kill."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
