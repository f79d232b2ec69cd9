"""The vocabulary in which tables are declared."""

from dataclasses import dataclass

import pyarrow as pa

TIMESTAMP = pa.timestamp("us", tz="UTC")


@dataclass(frozen=True)
class Column:
    name: str
    type: pa.DataType
    description: str
    is_required: bool = False
    bounds: tuple[float | None, float | None] | None = None
    values: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()

    @property
    def arrow(self) -> pa.Schema:
        return pa.schema([(column.name, column.type) for column in self.columns])


def conformed(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """The rows with exactly the schema's columns, of which those that they lack are null."""
    columns = [rows[c.name] if c.name in rows.column_names else pa.nulls(len(rows), c.type) for c in schema]
    return pa.table(columns, schema.names).cast(schema)


def flag_column(name: str, description: str) -> Column:
    return Column(name, pa.bool_(), description, is_required=True)


def point_columns(subject: str) -> tuple[Column, Column]:
    return (
        Column("lat", pa.float64(), f"Latitude of {subject}, in degrees.", bounds=(-90, 90)),
        Column("lon", pa.float64(), f"Longitude of {subject}, in degrees.", bounds=(-180, 180)),
    )
