"""Runs a table's suite: in the process of `checker.py`, or here if Great Expectations is already loaded."""

import atexit
import json
import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from subprocess import PIPE
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from dlocrl.errors import DlocrlError
from dlocrl.resources import resource_dir
from dlocrl.schema.declaration import Table
from dlocrl.validation import checker

# Great Expectations keeps its context in a global, and its process takes one request at a time.
_ONE_AT_A_TIME = threading.Lock()


ACCEPT_DRIFT = (
    "If the change is real, run again with --accept-drift, or with Accept drift on in Airflow's form."
)


class CheckFailedError(DlocrlError):
    """Data failed a suite, and was not published."""


class SuiteResult(msgspec.Struct):
    name: str
    checked_at: datetime
    rows: int
    passed: int
    failed: list[str]


def validate(results: list[SuiteResult], table: Table, data: pa.Table | Path, subject: str = "") -> None:
    """Raise unless `data` passes the table's suite. `subject` says which data it is, for the message."""
    if isinstance(data, Path):
        data = pq.read_table(data, columns=checked_columns(table))
    for message in failures(results, table, {subject or table.name: data}).values():
        raise CheckFailedError(f"{message} Nothing of it was published.")


def failures(results: list[SuiteResult], table: Table, parts: Mapping[str, pa.Table]) -> dict[str, str]:
    """A message for each named part that fails. A call has a high fixed cost, so the parts share one.

    The outcome is also added to `results`.
    """
    found = _failed_parts(table, list(parts.items())) if parts else {}
    if parts:
        failed = sorted({check for checks in found.values() for check in checks})
        passed = len(_load_suite(table)["expectations"]) - len(failed)
        rows = sum(map(len, parts.values()))
        results.append(SuiteResult(table.name, datetime.now(UTC), rows, passed, failed))
    return {
        name: f"{name} failed the {table.name} suite: {'; '.join(checks)}." for name, checks in found.items()
    }


def _failed_parts(table: Table, parts: Sequence[tuple[str, pa.Table]]) -> dict[str, list[str]]:
    failed, half = failed_checks(table, pa.concat_tables(rows for _, rows in parts)), len(parts) // 2
    if failed and half:
        return _failed_parts(table, parts[:half]) | _failed_parts(table, parts[half:])
    return {parts[0][0]: failed} if failed else {}


def _load_suite(table: Table) -> Any:
    return json.loads((resource_dir("expectations") / f"{table.name}.json").read_bytes())


def checked_columns(table: Table) -> list[str]:
    suite = _load_suite(table)
    arguments = json.dumps([expectation["kwargs"] for expectation in suite["expectations"]])
    return [column.name for column in table.columns if f'"{column.name}"' in arguments]


def failed_checks(table: Table, data: pa.Table) -> list[str]:
    suite = _load_suite(table)
    if not len(data) or not suite["expectations"]:
        return []
    rows = data.select(checked_columns(table)).replace_schema_metadata({"suite": json.dumps(suite)})
    with _ONE_AT_A_TIME:
        process = _process(os.getpid())
        return _ask(process, rows) if process else checker.check(rows)


def start_checker() -> None:
    """Have Great Expectations load on another core while the rows to check are made."""
    with _ONE_AT_A_TIME:
        _process(os.getpid())


@cache
def _process(owner_pid: int) -> Any:
    """A forked process must not share its parent's pipes, so each has its own."""
    if "great_expectations" in sys.modules:
        return None
    command = [sys.executable, "-P", "-c", f"from {checker.__name__} import main; main()"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    process = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, env=environment)
    atexit.register(_stop, process)
    return process


def _stop(process: Any) -> None:
    """It reads nothing more: a fork runs this as it exits too, and would wait on its parent's checker."""
    atexit.unregister(_stop)
    with suppress(BrokenPipeError), process:
        process.kill()


def _ask(process: Any, rows: pa.Table) -> list[str]:
    try:
        with suppress(BrokenPipeError):
            with pa.ipc.new_stream(process.stdin, rows.schema) as request:
                request.write_table(rows)
            process.stdin.flush()
        if not (answer := process.stdout.readline()):
            raise OSError("Great Expectations stopped before it had checked the rows. Run again.")
    except BaseException:
        # A late answer would be taken for that to the next request.
        _process.cache_clear()
        _stop(process)
        raise
    return list(json.loads(answer))
