"""The stage on real workspaces: when it builds, what it refuses, which ids last, what deletion reaches."""

import csv
import itertools
import json
from dataclasses import replace

import msgspec
import pyarrow.parquet as pq
import pytest

from dlocrl.api import connect
from dlocrl.errors import DlocrlError, InputAlertError
from dlocrl.lake.registry import Registry
from dlocrl.stages.annotate import annotate
from dlocrl.stages.build import build
from dlocrl.stages.forget import apply_deletions, forget
from dlocrl.stages.rollback import rollback
from dlocrl.stages.status import status
from dlocrl.stages.tracks import PLACES
from dlocrl.validation import CheckFailedError
from dlocrl.workspace import Workspace
from dlocrl_models.places.gazetteer.tables import Gazetteer
from support import holders, new_workspace, post

_IDS = itertools.count(1000)


def build_catalog(workspace, **options):
    return build(workspace, PLACES, **options)


@pytest.fixture
def workspace(tmp_path):
    # Brackets and a quote, which SQL and file patterns must take as plain text.
    return new_workspace(tmp_path / "it's [a] city")


def checkins(name, authors=(1, 2, 3), north_m=0, month="Jan", comment="Nice"):
    return [
        {
            "id_str": str(next(_IDS)),
            "created_at": f"Wed {month} {1 + 9 * (index % 3):02} 12:00:00 +0000 2014",
            "text": f"{comment} (@ {name}) http://t.co/abc",
            "user": {"id_str": str(author)},
            "coordinates": {"type": "Point", "coordinates": [20.0, 1 + north_m / 111_200]},
        }
        for index, author in enumerate(authors)
    ]


def drop(workspace, name, records):
    lines = (record if isinstance(record, str) else json.dumps(record) for record in records)
    (workspace.inbox("checkins") / name).write_text("".join(f"{line}\n" for line in lines))


def list_venues(workspace, rows, name="venues.csv"):
    with (workspace.inbox("venues") / name).open("w", newline="") as file:
        csv.writer(file).writerows(
            [("id", "name", "lat", "lon"), *((*row, 1 + north_m / 111_200, 20) for *row, north_m in rows)]
        )


def query(workspace, sql):
    with connect(workspace) as connection:
        return connection.execute(sql).fetchall()


def ids(workspace):
    return dict(query(workspace, "SELECT name, poi_id FROM pois"))


def in_version(workspace, version, table, column):
    return pq.read_table(workspace.lake.registry.folder("catalog", version) / f"{table}.parquet")[
        column
    ].to_pylist()


def test_it_builds_only_when_files_or_settings_change(workspace):
    drop(workspace, "a.jsonl", checkins("Elm Museum") + checkins("Twin Pie", (1, 2), 1000))
    first = build_catalog(workspace)
    assert (first.is_new, len(ids(workspace))) == (True, 1)

    (workspace.inbox("checkins") / "a.jsonl").rename(workspace.inbox("checkins") / "b.jsonl")
    assert build_catalog(workspace) == replace(first, is_new=False)

    catalog = msgspec.structs.replace(workspace.settings.catalog, min_authors=2)
    looser = replace(workspace, settings=msgspec.structs.replace(workspace.settings, catalog=catalog))
    assert build_catalog(looser).is_new and len(ids(looser)) == 2

    rollback(looser, "catalog")
    assert build_catalog(looser).version == first.version
    assert build_catalog(looser, force=True).is_new


def test_a_checkin_counts_once_and_a_retweet_never(workspace):
    visits = checkins("Elm Museum")
    retweet = checkins("Elm Museum", [9])[0] | {"retweeted_status": visits[0]}
    drop(workspace, "a.jsonl", [*visits, visits[0], retweet])
    drop(workspace, "b.jsonl", [visits[1] | {"coordinates": None}, *checkins("Elm Museum", [3])])
    build_catalog(workspace)
    assert query(workspace, "SELECT visit_count, visitor_count, tip_count FROM pois") == [(4, 3, 4)]


def test_good_files_are_published_before_a_refused_one_fails_the_run(workspace):
    drop(workspace, "good.jsonl", [*checkins("Elm Museum", range(20)), '{"id_str": "1", "text": '])
    (workspace.inbox("venues") / "bad.csv").write_text("colour,size\nred,3\n")
    with pytest.raises(InputAlertError, match=r"inbox/venues/bad\.csv was refused"):
        build_catalog(workspace)
    assert list(ids(workspace)) == ["Elm Museum"]
    assert query(workspace, "SELECT dump, line FROM rejects ORDER BY ALL") == [
        ("bad.csv", None),
        ("good.jsonl", 21),
    ]
    assert not build_catalog(workspace).is_new
    assert list(status(workspace).refused_dumps) == ["bad.csv"]

    (workspace.inbox("venues") / "bad.csv").unlink()
    drop(workspace, "poor.jsonl", [*checkins("Twin Pie", north_m=1000), "{broken", "{broken"])
    with pytest.raises(InputAlertError, match="2 bad rows in 5"):
        build_catalog(workspace)
    assert sorted(ids(workspace)) == ["Elm Museum", "Twin Pie"]


def test_no_places_is_an_error_that_says_why(workspace):
    with pytest.raises(DlocrlError, match="nothing to build"):
        build_catalog(workspace)
    drop(workspace, "a.jsonl", checkins("Elm Museum", (1, 1, 2)))
    with pytest.raises(DlocrlError, match="3 distinct authors"):
        build_catalog(workspace)
    assert workspace.lake.registry.current("catalog") is None


def test_a_sharp_shrinkage_or_a_file_being_rewritten_leaves_the_catalogue(workspace):
    rows = [(f"v{number}", f"Shop {number}", 1000 * number) for number in range(60)]
    list_venues(workspace, rows)
    version = build_catalog(workspace).version
    with (workspace.inbox("venues") / "venues.csv").open("w"):
        assert build_catalog(workspace).version == version

    list_venues(workspace, rows[:5])
    with pytest.raises(CheckFailedError, match="--accept-drift"):
        build_catalog(workspace)
    assert status(workspace).tracks["places"].reference.kept == [version]
    assert build_catalog(workspace, accept_drift=True).is_new and len(ids(workspace)) == 5


def test_ids_survive_renames_moves_merges_and_a_late_list(workspace, tmp_path):
    january = [
        *checkins("Rivergate"),
        *checkins("Elm Museum", north_m=2000),
        *checkins("Raoul's", range(4), north_m=4000),
        *checkins("Raoul's Restaurant", north_m=4050),
        *checkins("Twin Pie", north_m=6000),
        *checkins("Oak Cafe", north_m=8000),
    ]
    drop(workspace, "jan.jsonl", january)
    build_catalog(workspace)
    before = ids(workspace)
    assert len(before) == 6

    fresh = new_workspace(tmp_path / "fresh")
    drop(fresh, "other name.jsonl", january[::-1])
    build_catalog(fresh)
    assert ids(fresh) == before

    drop(workspace, "jan.jsonl", january[:-3])
    february = [
        *checkins("View 34", range(9), month="Feb"),
        *checkins("Elm Museum", range(9), north_m=2300, month="Feb"),
        *checkins("Raoul's", [1], north_m=4025),
        *checkins("Oak Cafe", north_m=8100, month="Feb"),
    ]
    drop(workspace, "feb.jsonl", february)
    list_venues(workspace, [("1", "The Twin Pie Co.", 6010)])
    build_catalog(workspace)
    assert ids(workspace) == {
        "View 34": before["Rivergate"],
        "Elm Museum": before["Elm Museum"],
        "Raoul's": before["Raoul's"],
        "The Twin Pie Co.": before["Twin Pie"],
        "Oak Cafe": before["Oak Cafe"],
    }
    assert query(workspace, "FROM poi_redirects") == [(before["Raoul's Restaurant"], before["Raoul's"])]


def test_listed_venues_keep_their_ids_but_a_reused_row_number_does_not(workspace):
    long_id = "4af4acb5f964a520f9f421e3"
    list_venues(
        workspace,
        [
            ("1", "Elm Museum", 0),
            ("2", "Twin Pie", 1000),
            (long_id, "Oak Cafe", 2000),
            ("4", "Ash Bar", 3000),
        ],
    )
    build_catalog(workspace)
    before = ids(workspace)

    list_venues(
        workspace,
        [
            ("1", "City Gallery", 0),
            ("2", "Twin Pie", 5000),
            (long_id, "Pine Cafe", 7000),
            ("4", "Fir Inn", 9000),
        ],
    )
    build_catalog(workspace)
    after = ids(workspace)
    assert [after["City Gallery"], after["Twin Pie"], after["Pine Cafe"]] == [
        before["Elm Museum"],
        before["Twin Pie"],
        before["Oak Cafe"],
    ]
    assert after["Fir Inn"] not in before.values()

    list_venues(workspace, [("9", "Ash Bar", 3000)], name="more.csv")
    build_catalog(workspace)
    assert ids(workspace)["Ash Bar"] == before["Ash Bar"]


def test_a_deletion_reaches_every_version_and_outlasts_the_dump(workspace):
    drop(
        workspace,
        "a.jsonl",
        checkins("Prudential Center", (1, 2, 3), comment="Tonight at the Rock")
        + checkins("Prudential Center", (4, 5))
        + checkins("Fort Awesome", (1, 6, 7), north_m=1000),
    )
    versions = [build_catalog(workspace, force=True).version for _ in range(2)]
    assert "the rock" in in_version(workspace, versions[0], "poi_aliases", "alias")

    forget(workspace, [], ["1"])
    for is_rebuilt in (False, True):
        assert query(workspace, "SELECT name, visitor_count, tip_count FROM pois") == [
            ("Prudential Center", 4, 4)
        ]
        for version in versions:
            assert set(in_version(workspace, version, "poi_tips", "author_id")) == {"2", "3", "4", "5"}
            assert not {"the rock", "Fort Awesome"} & set(
                in_version(workspace, version, "poi_inventory", "name")
            )
            assert Gazetteer.load(workspace.lake.registry.folder("catalog", version)).pois[
                "name"
            ].to_pylist() == ["Prudential Center"]
        result = build_catalog(workspace)
        assert result.is_new != is_rebuilt
        versions = status(workspace).tracks["places"].reference.kept


def test_notices_among_the_checkins_are_honoured_and_kept(workspace, monkeypatch):
    visits = checkins("Elm Museum", range(1, 7))
    drop(workspace, "a.jsonl", visits)
    old = build_catalog(workspace).version
    notices = [
        {"delete": {"status": {"id_str": visits[0]["id_str"], "user_id_str": "1"}}},
        {"scrub_geo": {"user_id_str": "2", "up_to_status_id_str": visits[1]["id_str"]}},
    ]
    drop(workspace, "notices.jsonl", notices)

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Registry, "revise", stop)
        build_catalog(workspace)
    apply_deletions(workspace)
    assert in_version(workspace, old, "pois", "visit_count") == [4]

    (workspace.inbox("checkins") / "notices.jsonl").unlink()
    new = build_catalog(workspace).version
    assert in_version(workspace, new, "poi_visits", "author_id") == ["2", "3", "4", "5", "6"]
    assert in_version(workspace, new, "poi_visits", "has_point") == [False, True, True, True, True]


def test_one_cut_line_or_a_file_that_vanishes_does_not_fail_a_build(workspace, monkeypatch):
    drop(workspace, "a.jsonl", [*checkins("Elm Museum"), '{"id_str": "1", "text": '])
    drop(workspace, "b.jsonl", checkins("Twin Pie", north_m=1000))
    scan = Workspace.scan

    def scan_then_remove(*arguments):
        found = scan(*arguments)
        (workspace.inbox("checkins") / "b.jsonl").unlink(missing_ok=True)
        return found

    monkeypatch.setattr(Workspace, "scan", scan_then_remove)
    build_catalog(workspace)
    assert list(ids(workspace)) == ["Elm Museum"]


def test_a_deletion_during_a_build_reaches_the_new_version(workspace):
    def build_then_forget(arguments):
        built = PLACES.reference.build(arguments)
        forget(workspace, author_ids=["1"])
        return built

    drop(workspace, "a.jsonl", checkins("Elm Museum", range(1, 5)))
    build(workspace, replace(PLACES, reference=replace(PLACES.reference, build=build_then_forget)))
    assert query(workspace, "SELECT author_id FROM poi_tips ORDER BY 1") == [("2",), ("3",), ("4",)]


def test_a_deletion_changes_no_file_under_a_job_that_reads_the_catalogue(workspace, tmp_path):
    drop(workspace, "a.jsonl", checkins("Elm Museum", range(1, 5)))
    version, registry = build_catalog(workspace).version, workspace.lake.registry
    before, held = registry.folder("catalog"), registry.hold("catalog", version, tmp_path / "held")
    forget(workspace, author_ids=["1"])
    counts = [
        Gazetteer.load(folder).pois["visit_count"].to_pylist()
        for folder in (held, registry.folder("catalog"))
    ]
    assert (counts, before.exists(), registry.current("catalog")) == ([[4], [3]], False, version)


def test_a_deletion_may_take_the_last_place(workspace):
    drop(workspace, "a.jsonl", checkins("Elm Museum"))
    build_catalog(workspace)
    forget(workspace, author_ids=["1"])
    assert query(workspace, "FROM pois") == query(workspace, "FROM poi_tips") == []


@pytest.mark.parametrize("by", ["id", "name"])
def test_a_withdrawn_place_leaves_other_peoples_mentions_and_stops_no_run(workspace, by, caplog):
    drop(workspace, "a.jsonl", checkins("Elm Museum", (4, 5, 6)) + checkins("Fort Zzyzx", north_m=1000))
    build_catalog(workspace)
    place = ids(workspace)["Fort Zzyzx"] if by == "id" else "Fort Zzyzx"
    (workspace.root / "overrides.csv").write_text(f"action,phrase,poi_id\npin,the hideout,{place}\n")
    drop(
        workspace, "../tweets/a.jsonl", [post(1, text="dinner at the hideout"), post(2, text="at Elm Museum")]
    )
    annotate(workspace)
    linked = "SELECT tweet_id, poi_name FROM mentions WHERE poi_id IS NOT NULL ORDER BY 1"
    assert query(workspace, linked)[0] == ("1", "Fort Zzyzx")
    forget(workspace, author_ids=["1"])
    assert annotate(workspace).tweets >= 1
    assert "has left the catalogue" in caplog.text
    assert "Fort Zzyzx" not in dict(query(workspace, linked)).values()
    assert set(holders(workspace, "Zzyzx")) <= {"overrides.csv"}
    build_catalog(workspace)
    assert status(workspace).stale_days == ["2024-05-01"]
