from dataclasses import replace
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from dlocrl.errors import DlocrlError, InputAlertError
from dlocrl.lake.locations import list_files
from dlocrl.report.health import to_do
from dlocrl.stages.tracks import PLACES
from dlocrl.validation import CheckFailedError
from support import (
    FIRST,
    SECOND,
    City,
    copy_workspace,
    delete,
    holders,
    new_workspace,
    post,
    republish,
    with_settings,
)

DAY, NEXT_DAY = date(2024, 5, 2), date(2024, 5, 3)
ROWS = "SELECT tweet_id, char_start, poi_id FROM mentions ORDER BY ALL"
BOTH = pytest.mark.parametrize("track", [FIRST, SECOND], ids=["required", "optional"])


@pytest.fixture(scope="module")
def waiting_original(tmp_path_factory):
    """Four days of ten tweets, of which every other one names two things."""
    city = City(new_workspace(tmp_path_factory.mktemp("waiting")))
    for track in city.tracks:
        city.equip(track)
    city.drop("a.jsonl", [post(n, n // 10 - 9, text=n % 2 and "from Elm to Fir") for n in range(100, 140)])
    city.ingest()
    return city.workspace


@pytest.fixture(scope="module")
def done_original(waiting_original, tmp_path_factory):
    city = City(copy_workspace(waiting_original, tmp_path_factory.mktemp("done")))
    city.annotate()
    return city.workspace


@pytest.fixture
def waiting(waiting_original, folder):
    return City(copy_workspace(waiting_original, folder))


@pytest.fixture
def done(done_original, folder):
    return City(copy_workspace(done_original, folder))


def files(city, track=FIRST):
    return {day: file.name for day, file in city.lake.annotations(track.output).snapshot().files.items()}


def changed(city, before, track=FIRST):
    return [day for day, name in files(city, track).items() if before.get(day) != name]


def shards(city):
    return list_files(city.lake.work / "shards")


def with_model(city, track, **changes):
    new = replace(track, model=replace(track.model, **changes))
    return City(city.workspace, tuple(new if old is track else old for old in city.tracks))


def refuse_to_load(*_):
    raise OSError("The model was loaded.")


def test_published_mentions_are_the_real_models(annotated_original):
    city, versions = City(annotated_original), PLACES.current(annotated_original)
    query = "SELECT tweet_id, text, if(is_retweet, NULL, lat) lat, if(is_retweet, NULL, lon) lon FROM tweets"
    with annotated_original.connect() as connection:
        tweets = connection.sql(query).to_arrow_table()
    found = PLACES.load(annotated_original, versions, None)(tweets).to_pylist()
    expected = [(tweets["tweet_id"][m["row"]].as_py(), m["char_start"], m["poi_id"]) for m in found]
    assert len(expected) > 500
    assert city.ask(ROWS) == sorted(expected)
    made_by = city.ask("SELECT DISTINCT catalog_version, model_version FROM mentions")
    assert made_by == [(versions.reference, versions.model)]
    assert city.ask("SELECT count(*) FROM mention_candidates") == [
        (sum(len(m["candidates"]) for m in found),)
    ]


def test_split_work_gives_the_same_rows_and_is_not_redone(waiting):
    city = City(with_settings(waiting.workspace, "annotate", tweets_per_task=3), (FIRST,))
    items = city.plan()
    assert len(items) == 14
    for item in items:
        city.work_on(item)
    assert city.ask(ROWS) == []
    summary = with_model(city, FIRST, load=refuse_to_load).annotate()
    assert (summary.tweets, summary.mentions, len(summary.days)) == (40, 40, 4)
    assert city.ask(ROWS) == [(str(n), *m) for n in range(101, 140, 2) for m in ((5, "Elm"), (12, None))]
    assert shards(city) == {}


def test_a_late_dump_annotates_only_its_new_tweets(done):
    before, new_model = files(done), republish(done.workspace, FIRST)
    done.drop("late.jsonl", [post(1, 2, text="at Oak")])
    assert done.annotate().tweets == 1
    assert changed(done, before) == [str(DAY)]
    assert done.ask("SELECT tweet_id FROM mentions WHERE model_version = ?", new_model) == [("1",)]


def test_a_backfill_changes_only_its_days(done, caplog):
    done.drop("undated.jsonl", [post(1, None, text="at Oak")])
    done.annotate()
    rows, before, new_model = done.ask(ROWS), files(done), republish(done.workspace, FIRST)
    done.annotate(DAY, NEXT_DAY)
    assert changed(done, before) == ["2024-05-02", "2024-05-03"]
    assert done.status().stale_days == ["2024-05-01", "2024-05-04", "undated-000001"]
    assert to_do(done.status())[-1].endswith(": 2024-05-01, 2024-05-04, unknown date")
    entities = files(done, SECOND)
    assert len(done.annotate(stale=True).days) == 3
    assert done.ask("SELECT DISTINCT model_version FROM mentions") == [(new_model,)]
    assert (done.ask(ROWS), files(done, SECOND), done.plan(stale=True)) == (rows, entities, [])
    assert done.plan(date(2020, 1, 1), date(2020, 1, 2)) == []
    assert "No tweet is stored for the days from 2020-01-01 to 2020-01-02" in caplog.text


def test_a_run_uses_the_corrections_that_it_records(waiting):
    (waiting.workspace.root / "blocked.txt").write_text("Fir")
    items = waiting.plan()
    (waiting.workspace.root / "blocked.txt").write_text("Elm")
    waiting.publish(items)
    assert waiting.ask("SELECT DISTINCT mention FROM mentions") == [("Elm",)]
    assert len(waiting.status().stale_days) == 4


def test_a_run_keeps_its_versions_and_cannot_undo_a_later_backfill(waiting):
    old_model, nightly = waiting.status().tracks["first"].model.current, waiting.plan()
    new_model = [republish(waiting.workspace, FIRST) for _ in range(4)][-1]
    waiting.work_on(nightly[0])
    waiting.annotate(DAY, DAY)
    waiting.publish(nightly)
    query = "SELECT DISTINCT day(created_at) = 2, model_version FROM mentions ORDER BY 1"
    assert waiting.ask(query) == [(False, old_model), (True, new_model)]


def made_by(city, track):
    return city.ask(f"""SELECT DISTINCT day(created_at), tweet_id = '1', model_version
        FROM {track.output.table.name} WHERE day(created_at) IN (2, 3) ORDER BY ALL""")


@BOTH
def test_a_slow_backfill_leaves_what_a_later_run_made(done, track):
    old = done.lake.registry.current(track.model.kind)
    done.drop("late.jsonl", [post(1, 3, text="at Oak")])
    done.ingest()
    middle = republish(done.workspace, track)
    slow = done.plan(DAY, NEXT_DAY)
    new = republish(done.workspace, track)
    done.annotate(DAY, DAY)
    done.annotate()
    assert made_by(done, track) == [(2, False, new), (3, False, old), (3, True, new)]
    assert done.publish(slow).days == [str(NEXT_DAY)]
    assert made_by(done, track) == [(2, False, new), (3, False, middle), (3, True, new)]


@BOTH
def test_a_run_after_a_rollback_wins(done, track):
    republish(done.workspace, track)
    done.annotate(DAY, DAY)
    slow = done.plan(DAY, DAY)
    old = done.rollback(track.model.kind)
    done.annotate(stale=True)
    done.publish(slow)
    assert made_by(done, track) == [(2, False, old), (3, False, old)]


def test_a_slow_backfill_keeps_later_tweets_and_obeys_later_deletions(done):
    done.drop("secret.jsonl", [post(2, 2, text="at Zzyzx")])
    done.annotate()
    items = done.plan(DAY, DAY)
    for item in items:
        done.work_on(item)
    assert sum("shards" in name for name in holders(done.workspace, "Zzyzx")) >= 2
    done.forget(["2"])
    done.drop("late.jsonl", [post(1, 2, text="at Oak")])
    done.annotate()
    expected = done.ask(ROWS)
    done.work_on(items[0])
    assert holders(done.workspace, "Zzyzx") == []
    assert done.publish(items).days == [str(DAY)]
    assert (done.ask(ROWS), done.plan(), shards(done)) == (expected, [], {})


@pytest.mark.parametrize(
    "notice", [delete(1), {"scrub_geo": {"user_id_str": "8", "up_to_status_id_str": "1"}}]
)
def test_a_deletion_that_comes_while_the_model_runs_is_obeyed(done, notice):
    def load_then_delete(*folders):
        find = FIRST.model.load(*folders)
        done.drop("notice.jsonl", [notice])
        done.ingest()
        return find

    done.drop("new.jsonl", [post(1, 2, "8", "at Oak", point=[1, 2]), post(2, 2, text="at Ash")])
    with_model(done, FIRST, load=load_then_delete).annotate()
    new = "SELECT tweet_id, link_confidence FROM mentions WHERE length(tweet_id) = 1 ORDER BY 1"
    assert done.ask(new) == [("2", 0.5)]
    done.annotate()
    assert done.ask(new) == [("1", 0.5)] * ("scrub_geo" in notice) + [("2", 0.5)]


@BOTH
def test_a_day_that_fails_its_suite_stays_as_it_was(done, track):
    def load_doubling(*folders):
        find = track.model.load(*folders)

        def doubled(tweets):
            found = find(tweets)
            is_chosen = pc.equal(tweets["tweet_id"].take(found["row"]), "111")
            return pa.concat_tables([found, found.filter(is_chosen)]).sort_by("row")

        return doubled

    before = files(done, track)
    with pytest.raises(
        CheckFailedError, match=rf"2024-05-02 failed the {track.output.table.name} suite.*unique"
    ):
        with_model(done, track, load=load_doubling).annotate(DAY, NEXT_DAY)
    assert changed(done, before, track) == ["2024-05-03"]
    assert done.status().suites[track.output.table.name].failed != []


def test_a_day_whose_tweets_are_all_deleted_is_finished(done):
    done.drop("new.jsonl", [post(1, 9)])
    done.ingest()
    items = done.plan()
    done.forget(["1"])
    done.publish(items)
    assert (done.plan(), len(files(done))) == ([], 4)


def test_without_a_model_tweets_are_stored_and_the_remedy_named(city, caplog):
    city.drop("a.jsonl", [post(1)])
    city.drop("ids.csv", ["id", "1234567890123", "1234567890124"])
    with pytest.raises(DlocrlError, match=r"Refused ids\.csv"):
        city.annotate()
    assert "The tweets are stored, but cannot be annotated. There is no catalog yet." in caplog.text
    assert city.status().pending_days == ["2024-05-01"]


def test_days_from_before_an_optional_model_are_stale(city):
    city.equip(FIRST)
    city.drop("a.jsonl", [post(n, n, text="at Elm") for n in (1, 2, 3)])
    city.annotate()
    city.equip(SECOND)
    assert (len(city.status().stale_days), city.status().pending_days) == (3, [])
    city.forget(["3"])
    city.drop("new.jsonl", [post(4, 4, text="at Elm")])
    city.annotate()
    assert city.ask("SELECT tweet_id FROM entities") == [("4",)]
    assert city.status().stale_days == ["2024-05-01", "2024-05-02"]
    city.annotate(stale=True)
    assert city.status().stale_days == city.status().pending_days == []
    assert city.ask("SELECT tweet_id FROM entities ORDER BY 1") == [("1",), ("2",), ("4",)]


def test_after_a_later_track_fails_the_first_is_there_and_the_next_run_catches_up(done):
    done.drop("new.jsonl", [post(1, 9, text="at Oak")])
    with pytest.raises(OSError, match="The model was loaded"):
        with_model(done, SECOND, load=refuse_to_load).annotate()
    assert done.ask("SELECT poi_id FROM mentions WHERE tweet_id = '1'") == [("Oak",)]
    assert done.status().pending_days == ["2024-05-09"]
    done.drop("ids.csv", ["id", "1234567890123", "1234567890124"])
    with pytest.raises(InputAlertError):
        done.annotate()
    assert done.ask("SELECT kb_title FROM entities WHERE tweet_id = '1'") == [("Oak",)]


def test_status_shows_a_deletion_that_was_cut_short_and_any_run_finishes_it(done):
    done.drop("new.jsonl", [post(1, 2, text="at Zzyzx")])
    done.annotate()
    done.drop("notice.jsonl", [delete(1)])
    done.ingest()
    assert (
        done.ask("FROM mentions WHERE tweet_id = '1'") == done.ask("FROM entities WHERE tweet_id = '1'") == []
    )
    assert done.status().is_deletion_unfinished and holders(done.workspace, "Zzyzx")
    done.build(FIRST)
    assert not done.status().is_deletion_unfinished and not holders(done.workspace, "Zzyzx")
