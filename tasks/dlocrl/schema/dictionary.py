"""Prints the data dictionary: `python -m dlocrl.schema.dictionary > docs/data-dictionary.md`."""

import duckdb

from dlocrl.schema.analytics import TABLES
from dlocrl.schema.declaration import Column, Table
from dlocrl.schema.views import VIEWS

INTRODUCTION = """\
# Data dictionary

Every view in a workspace's `dlocrl.duckdb`. The database holds the same text as comments.
[SQL](sql.md) shows how to query it. Ids are strings, and times are instants that `dlocrl sql` shows in UTC.

This page is generated from `tasks/dlocrl/schema/` by `python -m dlocrl.schema.dictionary`."""


def data_dictionary() -> str:
    views = (*VIEWS, *TABLES)
    contents = " · ".join(f"[{view.name}](#{view.name})" for view in views)
    return "\n\n".join([INTRODUCTION, contents, *map(_section, views)]) + "\n"


def _section(view: Table) -> str:
    with duckdb.connect() as connection:
        types = connection.from_arrow(view.arrow.empty_table()).types
    # A view that extends another lists only what it adds.
    inherited = next((v.columns for v in VIEWS if v != view and set(v.columns) < set(view.columns)), ())
    rows = [
        _row(column, str(kind))
        for column, kind in zip(view.columns, types, strict=True)
        if column not in inherited
    ]
    key = f" One row for each {' and '.join(f'`{name}`' for name in view.key)}." if view.key else ""
    head = [f"## {view.name}", "", view.description + key, "", "| Column | Type | Meaning |", "|---|---|---|"]
    return "\n".join([*head, *rows])


def _row(column: Column, kind: str) -> str:
    kind = kind.replace("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ") + (", never null" * column.is_required)
    unnamed = [value for value in column.values or () if f"`{value}`" not in column.description]
    choices = f" One of {', '.join(f'`{value}`' for value in column.values or ())}." if unnamed else ""
    return f"| `{column.name}` | {kind} | {column.description}{choices} |"


if __name__ == "__main__":
    print(data_dictionary(), end="")
