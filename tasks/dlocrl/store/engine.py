"""DuckDB as every stage opens it: offline, in UTC, and within a memory limit."""

import glob
from collections.abc import Iterable
from pathlib import Path

import duckdb

MEMORY_LIMIT = "700MB"


def open_engine(spill_dir: Path | None = None) -> duckdb.DuckDBPyConnection:
    """With `spill_dir`, work that exceeds the memory limit goes on in files there."""
    limits = {"memory_limit": MEMORY_LIMIT, "temp_directory": str(spill_dir), "threads": "4"}
    connection = duckdb.connect(
        config={"autoinstall_known_extensions": False, **(limits if spill_dir else {})}
    )
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


def view_files(connection: duckdb.DuckDBPyConnection, name: str, paths: Iterable[Path]) -> None:
    """Make Parquet files a view, with a `filename` column, whatever characters their paths hold."""
    patterns = [glob.escape(str(path)) for path in paths]
    connection.read_parquet(patterns, filename=True, hive_partitioning=False).create_view(name)


def literal(text: str) -> str:
    """Text as an SQL constant, for the statements that take no bound parameter."""
    return "'" + text.replace("'", "''") + "'"
