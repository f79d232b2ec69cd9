"""A small synthetic workspace that the release with format 1 wrote.

It has two catalogues, both models, undated and pending tweets, deletions, bad rows and a refused file.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from dlocrl.errors import DlocrlError
from dlocrl.stages.annotate import annotate
from dlocrl.stages.build import build
from dlocrl.stages.status import status
from dlocrl.stages.tracks import ENTITIES, PLACES
from dlocrl.stages.train import is_due
from dlocrl.stages.upgrade import open_workspace
from dlocrl.workspace import Workspace
from support import ask, drop, post

OLD_FILES = {
    **{name: f"{name}/*.parquet" for name in ("tweets", "mentions", "entities", "dumps")},
    **{name: f"catalog/current/{name}.parquet" for name in ("pois", "poi_aliases", "poi_tips")},
}
KILLED_AT_A_RENAME = """
import os, sys, dlocrl.cli
is_fatal = lambda event, paths: event == "os.rename" and sys.argv[1] in str(paths[1])
sys.addaudithook(lambda *call: is_fatal(*call) and os.kill(os.getpid(), 9))
dlocrl.cli.main(sys.argv[2:])
"""


@pytest.fixture
def root(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "cases" / "format-1.tar.xz", tmp_path, filter="tar")
    (settings := tmp_path / "city" / "dlocrl.toml").write_text("grace_seconds = 0\n" + settings.read_text())
    return tmp_path / "city"


@pytest.fixture
def assert_whole(root):
    with duckdb.connect() as connection:
        old = {name: connection.sql(f"FROM '{root}/store/{files}'").df() for name, files in OLD_FILES.items()}

    def check(workspace):
        with workspace.connect() as connection:
            for name, before in old.items():
                shared = ", ".join(column for column in connection.table(name).columns if column in before)
                rows = [connection.sql(f"SELECT {shared} FROM {name} ORDER BY ALL").fetchall()]
                assert rows[0] == connection.from_df(before).select(shared).order("ALL").fetchall() != []
        assert {path.name for path in (root / "store").iterdir()}.isdisjoint(
            {"tweets", "catalog", "history.json"}
        )

    return check


def test_it_opens_whole_and_goes_on(root, assert_whole):
    with pytest.raises(DlocrlError, match="older format"):
        Workspace.open(root)
    workspace = open_workspace(root)
    assert_whole(workspace)
    assert ask(workspace, "SELECT DISTINCT platform FROM tweets") == [("x",)]
    assert ask(workspace, "SELECT dump, count(*) FROM rejects GROUP BY 1 ORDER BY 1") == [
        *(("checkins.jsonl.gz", 2), ("ids.csv", 1), ("week-1.jsonl.gz", 2))
    ]
    found = status(workspace)
    places = found.tracks["places"]
    assert (len(places.reference.kept), len(places.model.kept), found.pending_days) == (2, 1, ["2024-03-06"])
    assert found.runs[0].stage == "catalog" and found.suites["tweets"].failed == []
    assert not build(workspace, PLACES).is_new and not build(workspace, ENTITIES).is_new
    assert not is_due(workspace, ENTITIES)

    drop(
        workspace,
        "next.jsonl",
        [post(2), post(4, author="424242"), post(5, text="Dexter Quek is at VivoCity")],
    )
    assert annotate(workspace).tweets == 2
    assert ask(workspace, "SELECT tweet_id FROM tweets WHERE length(tweet_id) = 1 ORDER BY 1") == [
        *zip("135")
    ]
    assert ("VivoCity",) in ask(workspace, "SELECT poi_name FROM mentions WHERE tweet_id = '5'")
    assert ask(workspace, "SELECT DISTINCT model_version FROM entities") == [
        (found.tracks["entities"].model.current,)
    ]
    ids = ask(workspace, "SELECT poi_id FROM pois ORDER BY 1")
    build(workspace, PLACES, force=True)
    assert ask(workspace, "SELECT poi_id FROM pois ORDER BY 1") == ids


def test_it_survives_kills_and_a_copy_that_dropped_the_links(root, assert_whole):
    for link in root.glob("store/*/current"):
        link.unlink()
    for fatal in ("tables/mentions", "artifacts/knowledge", "store/format", "dlocrl.duckdb"):
        command = [sys.executable, "-c", KILLED_AT_A_RENAME, fatal, "-w", root, "status"]
        assert subprocess.run(command, capture_output=True).returncode == -9
    workspace = open_workspace(root)
    assert_whole(workspace)
    assert PLACES.current(workspace) and ENTITIES.current(workspace)
