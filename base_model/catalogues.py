"""The training cities' catalogues, each in several forms, so that the models meet every mix of evidence."""

import logging
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dlocrl.places.catalog.checkins import checkins_among
from dlocrl.places.catalog.profiles import build_profiles, new_database
from dlocrl.readers import read_posts, read_venues
from dlocrl.settings import CatalogSettings
from dlocrl_models.places.gazetteer.compile import TABLES, compile_gazetteer
from dlocrl_models.places.gazetteer.tables import COUNTS, Gazetteer

log = logging.getLogger(__name__)

CHECKINS = {"nyc": "checkins/*.parquet", "singapore": "stream-*.jsonl.gz"}
Tables = dict[str, pa.Table]


class Form(NamedTuple):
    """One form of a city's catalogue. The `removed` share of places teaches what a missing one is like."""

    city: str
    from_checkins: bool = False
    has_categories: bool = True
    has_counts: bool = True
    has_comments: bool = True
    removed: float = 0.0

    @property
    def name(self) -> str:
        return "-".join([self.city, *(str(int(100 * value)) for value in self[1:])])

    @property
    def source(self) -> "Form":
        """The form that is built from the files. The others are cut from its tables."""
        return Form(self.city, self.from_checkins, self.has_categories)


# A city's first form is the one that its labels were made with.
FORMS = (
    Form("nyc", from_checkins=True),
    Form("nyc", from_checkins=True, has_comments=False, removed=0.2),
    Form("nyc", from_checkins=True, has_counts=False, has_comments=False),
    Form("nyc", from_checkins=True, has_counts=False, has_comments=False, removed=0.4),
    Form("nyc"),
    Form("nyc", has_categories=False, removed=0.2),
    Form("singapore", from_checkins=True),
    Form("singapore"),
    Form("singapore", removed=0.5),
    Form("melbourne"),
    Form("melbourne", removed=0.35),
    Form("melbourne", has_categories=False),
)


def first_form(city: str) -> Form:
    return next(form for form in FORMS if form.city == city)


def catalogue(form: Form, data: Path, work: Path) -> Path:
    """The catalogue's folder, which is built the first time."""
    folder = work / "catalogues" / form.name
    if not folder.exists():
        log.info("Building the catalogue %s", form.name)
        tables = _built(form, data) if form == form.source else _cut(form, catalogue(form.source, data, work))
        part = folder.with_suffix(".part")
        shutil.rmtree(part, ignore_errors=True)
        part.mkdir(parents=True)
        for name, table in tables.items():
            pq.write_table(table, part / f"{name}.parquet")
        compile_gazetteer(part)
        part.rename(folder)
    return folder


def gazetteer(form: Form, data: Path, work: Path) -> Gazetteer:
    return Gazetteer.load(catalogue(form, data, work))


def venue_list(city: str, data: Path) -> pa.Table:
    [path] = (data / city).glob("venues.csv*")
    return pa.concat_tables(batch.venues for batch in read_venues(path)).drop_columns("line")


def _built(form: Form, data: Path) -> Tables:
    venues = venue_list(form.city, data)
    if not form.has_categories:
        venues = _with(venues, category=pa.nulls(len(venues), pa.string()))
    with TemporaryDirectory() as scratch, new_database(Path(scratch)) as database:
        database.from_arrow(venues).insert_into("listed_venues")
        for path in sorted((data / form.city).glob(CHECKINS[form.city])) if form.from_checkins else ():
            for batch in read_posts(path):
                database.from_arrow(checkins_among(batch.posts)).insert_into("parsed_checkins")
        build_profiles(database, CatalogSettings(), {})
        return {name: database.table(name).to_arrow_table() for name in TABLES}


def _cut(form: Form, source: Path) -> Tables:
    pois, aliases, tips, localities = (pq.read_table(source / f"{name}.parquet") for name in TABLES)
    pois = pois.filter(np.random.default_rng(int(100 * form.removed)).random(len(pois)) >= form.removed)
    aliases, tips = (table.filter(pc.field("poi_id").isin(pois["poi_id"])) for table in (aliases, tips))
    if not form.has_comments:
        aliases, tips = aliases.filter(~pc.field("source").isin(["comment", "handle"])), tips.slice(0, 0)
    if not form.has_counts:
        pois = _with(pois, **dict.fromkeys(COUNTS, pa.array(np.zeros(len(pois), np.int64))))
        localities = localities.slice(0, 0)
    return dict(zip(TABLES, (pois, aliases, tips, localities), strict=True))


def _with(table: pa.Table, **columns: pa.Array) -> pa.Table:
    return pa.table({name: columns.get(name, table[name]) for name in table.column_names})
