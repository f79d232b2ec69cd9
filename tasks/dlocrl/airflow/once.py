"""`dlocrl run`: the three DAGs in turn, in this process, on a throwaway SQLite database."""

import gc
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
    # Airflow's start makes millions of lasting objects, which the collector would scan again and again.
    gc.set_threshold(100_000)
    # Airflow logs to whatever standard output is at its import, until the process ends.
    log = (private_home(workspace) / LOG_FILE).open("w", encoding="utf-8", buffering=1)
    with workspace.scratch("airflow") as home, redirect_stdout(log):
        environment = configure(workspace, home)
        os.environ.clear()
        os.environ.update(environment)
        failures = _run_dags(workspace)
    for failure in failures[:-1]:
        logger.error("%s", failure)
    if failures:
        raise failures[-1]


def _run_dags(workspace: Workspace) -> list[BaseException]:
    from airflow.dag_processing.dagbag import DagBag
    from airflow.sdk import DAG, DagRunState, RetryDecision, RetryPolicy
    from airflow.utils.db import initdb

    from dlocrl.resources import resource_dir

    failures: list[BaseException] = []

    class FailAtOnce(RetryPolicy):
        """Someone is waiting at the terminal, so a failure is kept for them rather than retried."""

        def evaluate(self, exception: BaseException, *args: object, **kwargs: object) -> RetryDecision:
            failures.append(exception)
            return RetryDecision.fail()

    def succeeds(dag_id: str) -> bool:
        logger.info("Running the %s DAG", dag_id)
        dag = cast(DAG, dags[dag_id])
        for task in dag.tasks:
            task.retry_policy = FailAtOnce()
            task.on_execute_callback = [_let_signals_end_the_process]
        return bool(dag.test(logical_date=None).state == DagRunState.SUCCESS)

    initdb()
    dags = DagBag(resource_dir("dags")).dags
    for dag_id, needed in (
        ("build_catalog", None),
        ("train_models", workspace.catalogs),
        ("annotate_tweets", workspace.models),
    ):
        if failures and needed and needed.current() is None:
            break
        if not succeeds(dag_id) and not failures:
            failures.append(DlocrlError(f"The {dag_id} DAG failed: see airflow/{LOG_FILE} in the workspace."))
    return failures


def _let_signals_end_the_process(context: object) -> None:
    """Airflow's task runner would swallow them and go on. Every stage is safe to kill."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
