"""The DAGs, SQL and suites, which a wheel carries inside the package and a checkout keeps at its root."""

from pathlib import Path
from typing import Literal

PACKAGE = Path(__file__).parent


def resource_dir(name: Literal["dags", "sql", "expectations"]) -> Path:
    packaged = PACKAGE / name
    return packaged if packaged.is_dir() else PACKAGE.parent.parent / name


def read_sql(relative_path: str) -> str:
    return (resource_dir("sql") / relative_path).read_text(encoding="utf-8")
