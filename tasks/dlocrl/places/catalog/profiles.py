"""From check-ins and venues to the catalogue's tables: the SQL scripts, and the steps between them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from dlocrl.lake.engine import open_engine
from dlocrl.places.catalog.aliases import aliases_of
from dlocrl.places.catalog.edits import apply_edits
from dlocrl.places.catalog.names import NameParts, NameReader
from dlocrl.places.overrides_file import Override
from dlocrl.resources import read_sql
from dlocrl.settings import CatalogSettings
from dlocrl_models.places.world import home_of
from dlocrl_models.text.names import name_key

_ROWS_PER_INSERT = 100_000


def new_database(scratch: Path) -> duckdb.DuckDBPyConnection:
    """A database with the empty tables of `inputs.sql`, which spills to `scratch` when memory runs short."""
    database = open_engine(scratch / "spill")
    run_scripts(database, "inputs")
    return database


def build_profiles(
    database: duckdb.DuckDBPyConnection, settings: CatalogSettings, edits: Mapping[int, Override]
) -> list[str]:
    """Reads the tables that `inputs.sql` declares, and leaves one table for each that is published.

    Returns a message for each edit that could not be applied.
    """
    database.execute("SET VARIABLE min_authors = ?", [settings.min_authors])
    database.execute("SET VARIABLE box = ?::DOUBLE[]", [list(settings.bounding_box)])
    database.create_function("name_key", name_key)
    run_scripts(database, "macros", "categories", "groups", "checkins")
    points = database.sql(
        "SELECT lat, lon FROM venues UNION ALL SELECT lat, lon FROM checkins"
    ).to_arrow_table()
    home = home_of(*(axis.to_numpy() for axis in points.columns))
    _create_text_table(database, "home_city", ["city"], ((name,) for name in home.names))
    run_scripts(database, "sightings", "name_classes")

    reader = NameReader(
        dict(database.table("typical_names").fetchall()),
        [city for (city,) in database.execute("SELECT city FROM cities WHERE is_main").fetchall()],
    )
    parts = ((name, *reader.read(name)) for (name,) in _rows(database.table("name_counts").select("name")))
    _create_text_table(database, "name_parts", ("name", *NameParts._fields), parts)

    run_scripts(database, "records", "areas")
    _create_groups(database, "record_sites", "record", "site", pairs="same_spot")
    run_scripts(database, "sites")
    _create_groups(database, "site_places", "site", "place", pairs="same_place")
    run_scripts(database, "renames")
    _create_groups(database, "place_profiles", "place", "profile", pairs="same_profile")
    run_scripts(database, "profiles", "kinds", "chains")

    spellings = _rows(
        database.table("spellings").aggregate("name, readable, bool_or(is_popular), bool_or(is_guessed)")
    )
    aliases = ((spelling[0], *alias) for spelling in spellings for alias in aliases_of(reader, *spelling))
    # Making aliases is Python's work, and leaves a core free to cut the comments into phrases.
    with database.cursor() as second, ThreadPoolExecutor(1) as thread:
        phrases = thread.submit(run_scripts, second, "phrases")
        _create_text_table(database, "spelling_aliases", ("name", "alias", "alias_key", "source"), aliases)
        phrases.result()
    run_scripts(database, "name_aliases", "nicknames", "identity", "outputs")
    faults = apply_edits(database, edits)
    run_scripts(database, "districts", "counts")
    return faults


def run_scripts(database: duckdb.DuckDBPyConnection, *names: str) -> None:
    for name in names:
        database.execute(read_sql(f"catalog/{name}.sql"))


def _rows(relation: duckdb.DuckDBPyRelation) -> Iterator[Any]:
    """As Python's objects a few at a time, since they take several times the room."""
    batches = relation.to_arrow_table().to_batches(_ROWS_PER_INSERT)
    return (row for batch in batches for row in zip(*batch.to_pydict().values(), strict=True))


def _create_text_table(
    database: duckdb.DuckDBPyConnection, name: str, columns: Sequence[str], rows: Iterable[tuple[str, ...]]
) -> None:
    schema = pa.schema([(column, pa.string()) for column in columns])
    database.from_arrow(schema.empty_table()).create(name)
    rows = iter(rows)
    while chunk := list(islice(rows, _ROWS_PER_INSERT)):
        database.from_arrow(pa.table(list(zip(*chunk, strict=True)), schema)).insert_into(name)


def _create_groups(
    database: duckdb.DuckDBPyConnection, name: str, member: str, group: str, pairs: str
) -> None:
    """Number the connected groups of the `pairs` table. Members are numbered no higher than records."""
    [(size,)] = database.table("records").aggregate("coalesce(max(record), 0) + 1").fetchall()
    edges = database.table(pairs).fetchnumpy()
    graph = coo_array(
        (np.ones(len(edges["one"]), dtype=bool), (edges["one"], edges["other"])), shape=(size, size)
    )
    _, groups = connected_components(graph, directed=False)
    database.from_arrow(pa.table({member: np.arange(size), group: groups})).create(name)
