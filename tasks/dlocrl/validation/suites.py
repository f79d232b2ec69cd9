"""Derives each suite in `expectations/` from its table's declaration. Run this module to rewrite them."""

import json
from collections.abc import Iterator
from typing import Any

from dlocrl.resources import resource_dir
from dlocrl.schema import catalog, knowledge, store
from dlocrl.schema.declaration import Table

Expectation = dict[str, Any]


def _expect(kind: str, description: str, **kwargs: Any) -> Expectation:
    return {"type": f"expect_{kind}", "description": description, "kwargs": kwargs}


def _only_when_linked(column: str) -> Iterator[Expectation]:
    for operator, kind, description in (
        ("==", "not_be_null", f"{column} is set when linked"),
        ("!=", "be_null", f"{column} is null unless linked"),
    ):
        condition = {"type": "comparison", "column": {"name": "link_status"}, "operator": operator}
        yield _expect(
            f"column_values_to_{kind}",
            description,
            column=column,
            row_condition=condition | {"parameter": "linked"},
        )


_GREATER = "column_pair_values_a_to_be_greater_than_b"
_SPAN = _expect(_GREATER, "char_end is after char_start", column_A="char_end", column_B="char_start")
_ACROSS_COLUMNS: dict[str, list[Expectation]] = {
    "mentions": [
        _SPAN,
        *_only_when_linked("poi_id"),
        *_only_when_linked("link_confidence"),
    ],
    "entities": [_SPAN],
    "drift": [
        _expect(_GREATER, "no sharp drop", column_A="observed", column_B="least_plausible", or_equal=True)
    ],
}


def _expectations(table: Table) -> Iterator[Expectation]:
    for column in table.columns:
        name = column.name
        if column.is_required:
            yield _expect("column_values_to_not_be_null", f"{name} is never null", column=name)
        if column.bounds:
            low, high = column.bounds
            limits = " and ".join(
                f"at {word} {limit}" for word, limit in (("least", low), ("most", high)) if limit is not None
            )
            yield _expect(
                "column_values_to_be_between",
                f"{name} is {limits}",
                column=name,
                min_value=low,
                max_value=high,
            )
        if column.values:
            description = f"{name} is one of {', '.join(column.values)}"
            yield _expect("column_values_to_be_in_set", description, column=name, value_set=column.values)
    unique = f"{' with '.join(table.key)} is unique"
    if len(table.key) == 1:
        yield _expect("column_values_to_be_unique", unique, column=table.key[0])
    elif table.key:
        yield _expect("compound_columns_to_be_unique", unique, column_list=table.key)
    yield from _ACROSS_COLUMNS.get(table.name, ())


def suite_files() -> dict[str, str]:
    """The name and text of every suite."""
    tables = [value for value in vars(catalog).values() if isinstance(value, Table)]
    suites = [
        {"name": table.name, "expectations": list(_expectations(table))}
        for table in (*tables, *knowledge.TABLES, store.TWEETS, store.MENTIONS, store.ENTITIES, store.DRIFT)
    ]
    return {f"{suite['name']}.json": json.dumps(suite, indent=2) + "\n" for suite in suites}


if __name__ == "__main__":
    for file_name, text in suite_files().items():
        (resource_dir("expectations") / file_name).write_text(text, encoding="utf-8")
