"""The shipped model in a synthetic city that it never saw, from a venue list alone."""

import subprocess
import sys
from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from base_model.names import catalogue_names
from base_model.synthetic import PostWriter, templates
from dlocrl.places.catalog.profiles import build_profiles, new_database
from dlocrl.settings import CatalogSettings
from dlocrl_models.labels import LabelledTweet, Mention
from dlocrl_models.places.annotator import Annotator
from dlocrl_models.places.base import BASE_MODEL, MODEL_FORMAT
from dlocrl_models.places.evaluation import is_clearly_worse
from dlocrl_models.places.gazetteer.compile import TABLES, compile_gazetteer
from dlocrl_models.places.linker.linker import Linker
from dlocrl_models.places.overrides import Overrides
from dlocrl_models.places.world import home_of

VENUES = [
    ("Leeds", "Suburb"),
    ("Leeds Business College", "College"),
    ("Harwick", "Suburb"),
    ("Selby Sands Railway Station", "Railway Station"),
    ("Northern Cricket Ground (NCG)", "Stadium"),
    ("NCG Cafe", "Cafe"),
    ("The Copper Kettle", "Cafe"),
    ("Marlowe Theatre", "Theatre"),
    ("Alder Park", "Park"),
    ("Tinder Box Tavern", "Pub"),
]


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    folder = tmp_path_factory.mktemp("catalogue")
    rows = [
        {"name": name, "category": category, "lat": 53.8 + at / 100, "lon": -1.55}
        for at, (name, category) in enumerate(VENUES)
    ]
    rows.append(
        {"name": "Tinder Box Tavern", "category": "Pub", "lat": 53.7, "lon": -1.55, "is_closed": True}
    )
    with new_database(folder) as database:
        listed = database.table("listed_venues").to_arrow_table().schema
        database.from_arrow(pa.Table.from_pylist(rows, listed)).insert_into("listed_venues")
        build_profiles(database, CatalogSettings(), {})
        for name in TABLES:
            pq.write_table(database.table(name).to_arrow_table(), folder / f"{name}.parquet")
    compile_gazetteer(folder)
    return folder


@pytest.fixture(scope="module")
def base(catalogue):
    return Annotator.load(BASE_MODEL, catalogue)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Brunch at the Copper Kettle in Harwick", ["The Copper Kettle", "Harwick"]),
        ("lovely walk through alder park this morning", ["Alder Park"]),
        ("Great day at the NCG, what a match", ["Northern Cricket Ground (NCG)"]),
        ("Sunset over the city #leeds #leeds @ Leeds, United Kingdom", []),
        ("Storms hit Houston and Chicago overnight", []),
        ("Dinner at Saffron Lantern Bistro tonight", [None]),
        ("A swim before work @ Selby Sands Beach", [None]),
    ],
)
def test_links(base, as_table, text, expected):
    assert base.annotate(as_table(text))["poi_name"].to_pylist() == expected


def test_an_open_venue_beats_its_closed_namesake(base, as_table):
    [found] = base.annotate(as_table("Drinks at Tinder Box Tavern tonight")).to_pylist()
    assert found["lat"] == pytest.approx(53.89)


def test_the_city_is_the_largest_town_nearby():
    assert home_of(np.array([40.69, np.nan]), np.array([-73.95, np.nan])).names == (
        "New York City",
        "New York",
    )
    assert home_of(np.array([-50.0]), np.array([-140.0])).names == ()


def test_only_a_clear_loss_counts_as_worse(base, catalogue):
    text = "Brunch at the Copper Kettle today"
    tweets = [LabelledTweet("", text, (Mention(14, 27),), has_links=False)] * 30
    tweets.append(LabelledTweet("", "Walking in Alder Park", (Mention(11, 21),), has_links=False))
    misses_one, misses_most = (
        Annotator.load(BASE_MODEL, catalogue, Overrides(blocked={name, f"the {name}"}))
        for name in ("Alder Park", "Copper Kettle")
    )
    assert not is_clearly_worse(misses_one, base, tweets)
    assert is_clearly_worse(misses_most, base, tweets)


def test_annotation_does_not_import_pytorch(catalogue):
    script = (
        "import sys, pathlib, pyarrow as pa; from dlocrl_models.places.annotator import Annotator;"
        " annotator = Annotator.load(*map(pathlib.Path, sys.argv[1:]));"
        " found = annotator.annotate(pa.table({'text': ['at Alder Park'], 'lat': [None], 'lon': [None]}));"
        " print(len(found), 'torch' in sys.modules)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script, BASE_MODEL, catalogue], text=True)
        == "1 False\n"
    )


def test_the_shipped_files_are_small_and_of_this_format():
    assert Linker.load(BASE_MODEL).config.format == MODEL_FORMAT
    assert sum(path.stat().st_size for path in BASE_MODEL.rglob("*")) < 25e6


def test_every_synthetic_post_fills_whole(base):
    random = Random(0)
    writer = PostWriter(catalogue_names(base.gazetteer, random), random)
    posts = [writer.post(template) for template in templates()]
    assert len(posts) > 3000
    assert [post.text for post in posts if "{" in post.text or "<v:" in post.text] == []
    assert all(post.text[m.start : m.end].strip() for post in posts for m in post.mentions)
