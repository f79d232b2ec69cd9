"""The last runs and the latest result of each suite, for `status` and the report."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import msgspec

from dlocrl.workspace import Workspace

_KEPT_RUNS = 50


class Run(msgspec.Struct):
    stage: str
    started_at: datetime
    seconds: float = 0
    is_success: bool = False
    summary: str = ""


class SuiteResult(msgspec.Struct):
    checked_at: datetime
    rows: int
    passed: int
    failed: list[str]


class History(msgspec.Struct):
    runs: list[Run] = []
    suites: dict[str, SuiteResult] = {}


def load(workspace: Workspace) -> History:
    path = workspace.store / "history.json"
    return msgspec.json.decode(path.read_bytes(), type=History) if path.exists() else History()


@contextmanager
def recorded(workspace: Workspace, stage: str, started_at: datetime | None = None) -> Iterator[Run]:
    """Note how the enclosed work ends. Set `summary` on what this yields."""
    run = Run(stage, started_at or datetime.now(UTC))
    try:
        yield run
        run.is_success = True
    except BaseException as error:
        run.summary = str(error) or type(error).__name__
        raise
    finally:
        run.seconds = round((datetime.now(UTC) - run.started_at).total_seconds(), 1)
        _add(workspace, History(runs=[run]))


def record_suite(workspace: Workspace, name: str, result: SuiteResult) -> None:
    _add(workspace, History(suites={name: result}))


def _add(workspace: Workspace, new: History) -> None:
    # A full disk must be reported by the work that it stopped, not by this note about it.
    with suppress(OSError), workspace.lock("history"):
        old = load(workspace)
        history = History((old.runs + new.runs)[-_KEPT_RUNS:], old.suites | new.suites)
        workspace.write(workspace.store / "history.json", msgspec.json.encode(history))
