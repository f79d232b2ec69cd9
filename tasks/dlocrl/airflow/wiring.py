"""What the three DAGs share: their workspaces, assets, pools and defaults."""

import os
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset, Context, Param, RetryDecision, RetryPolicy

from dlocrl.airflow.config import CITIES_VARIABLE, WORKSPACE_VARIABLE
from dlocrl.errors import DlocrlError
from dlocrl.workspace import SETTINGS_FILE, Workspace

GPU = "gpu"
BACKFILL = "backfill"
POOLS = {GPU: "Training: one slot for each GPU.", BACKFILL: "Backfill tasks that may run at once."}
# A manual run dated before the start date succeeds without running anything.
FIRST_TWEET = datetime(2006, 3, 21, tzinfo=UTC)


class NoModelYetError(DlocrlError):
    """Waiting may put this right, since `train_models` runs on its own."""


class StageRetryPolicy(RetryPolicy):
    """Crashes are retried. A fault in the user's files or settings would only fail again."""

    def evaluate(
        self, exception: BaseException, try_number: int, max_tries: int, context: Context | None = None
    ) -> RetryDecision:
        if isinstance(exception, NoModelYetError):
            # The limit is for each try, so the wait comes to about a day.
            return RetryDecision.reschedule(
                timedelta(seconds=30), reschedule_timeout=timedelta(hours=6), reason=str(exception)
            )
        if isinstance(exception, DlocrlError):
            return RetryDecision.fail(str(exception))
        return RetryDecision.default()


DEFAULT_ARGS = {
    "owner": "dlocrl",
    "retries": 3,
    "retry_delay": timedelta(seconds=10),
    "retry_exponential_backoff": 5.0,
    "retry_policy": StageRetryPolicy(),
    "execution_timeout": timedelta(hours=12),
}


@dataclass(frozen=True)
class City:
    """A workspace as Airflow sees it. The prefix keeps several cities' DAGs and assets apart."""

    root: Path
    prefix: str = ""

    def workspace(self) -> Workspace:
        return Workspace.open(self.root)

    def asset(self, name: str) -> Asset:
        return Asset(f"dlocrl_{self.prefix}{name}")

    def dag(self, name: str, help_page: str | None, **arguments: Any) -> DAG:
        return DAG(
            self.prefix + name,
            description=(help_page or name).strip().splitlines()[0],
            doc_md=help_page,
            start_date=FIRST_TWEET,
            catchup=False,
            default_args=DEFAULT_ARGS,
            tags=["dlocrl"],
            **arguments,
        )


def cities() -> list[City]:
    if folder := os.environ.get(CITIES_VARIABLE):
        roots = sorted(path.parent for path in Path(folder).glob(f"*/{SETTINGS_FILE}"))
        return [City(root, re.sub(r"\W", "_", root.name) + "_") for root in roots]
    if root := os.environ.get(WORKSPACE_VARIABLE):
        return [City(Path(root))]
    raise DlocrlError(f"Set {WORKSPACE_VARIABLE} to a workspace, or {CITIES_VARIABLE} to a folder of them.")


def switch(title: str, description: str) -> Param:
    return Param(False, type="boolean", title=title, description=description)


def day(title: str, description: str) -> Param:
    return Param(None, type=["null", "string"], format="date", title=title, description=description)


def conclude(work: list[Any], last: Any) -> None:
    """Put after `work` a task that runs whatever happened.

    Airflow judges a run by its last tasks, so one more is needed to keep a failure from being hidden.
    """
    work >> last
    [*work, last] >> EmptyOperator(task_id="done", trigger_rule="none_failed")


def is_backfill_run(context: Context) -> bool:
    return bool(context["dag_run"].run_type == "backfill")


def requested_days(context: Context) -> dict[str, Any]:
    """The days that a run is asked to redo, as arguments of `annotation.plan`. Empty for a nightly run."""
    if is_backfill_run(context):
        logical_day = context["logical_date"].astimezone(UTC).date()
        return {"first": logical_day, "last": logical_day}
    params = context["params"]
    first, last = (params[name] and date.fromisoformat(params[name]) for name in ("first_day", "last_day"))
    if last and not first:
        raise DlocrlError("A last day needs a first day too.")
    return (
        {"first": first, "last": last or first, "stale": params["stale"]} if first or params["stale"] else {}
    )
