import json
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from dlocrl.lake import tables
from dlocrl.lake.inbox import visible_files
from dlocrl.settings import Settings
from dlocrl.stages import ingest, merging
from dlocrl.stages.train.sampling import unlabelled_tweets
from dlocrl.validation import CheckFailedError, gate
from support import FIRST, City, delete, holders, new_workspace, post


def scrub(author, last_id):
    return {"scrub_geo": {"user_id_str": author, "up_to_status_id_str": str(last_id)}}


@pytest.mark.parametrize("seed", range(3))
def test_any_dumps_in_any_order_match_a_plain_dictionary(city, monkeypatch, seed):
    monkeypatch.setattr(tables, "ROWS_PER_GROUP", 7)
    monkeypatch.setattr(tables, "ROWS_PER_PART", 5)
    monkeypatch.setattr(ingest, "_TWEETS_PER_MERGE", 50)
    chance = random.Random(seed)
    seen, deleted, scrubbed, records = set(), set(), dict.fromkeys("012", 0), 0
    for _night in range(3):
        for name in chance.sample("abcd", 2):
            ids = chance.choices(range(1, 150), k=chance.randint(20, 60))
            gone, author, last_id = (
                chance.sample(range(1, 150), 4),
                chance.choice("012"),
                chance.randrange(120),
            )
            # The same id may come with another day, or none.
            rows = [post(n, chance.choice([None, 1, 2, 3]), str(n % 3), point=[1.5, 2.5]) for n in ids]
            rows += [*map(delete, gone), scrub(author, last_id), '{"id_str": "5", "text": "cut sho']
            chance.shuffle(rows)
            city.drop(f"{name}.jsonl", rows)
            seen, deleted, records = seen | set(ids), deleted | set(gone), records + len(rows)
            scrubbed[author] = max(scrubbed[author], last_id)
        city.ingest()
        expected = [(n, None if n <= scrubbed[str(n % 3)] else 1.5) for n in sorted(seen - deleted)]
        assert city.ask("SELECT tweet_id::INT, lat FROM tweets ORDER BY 1") == expected
        assert sum(city.status().records.values()) == records


def test_a_renamed_or_copied_dump_is_not_read_again(city):
    path = city.drop("a.jsonl", [post(1), post(1), post(2)])
    city.ingest()
    renamed = path.rename(path.with_name("b.jsonl"))
    path.with_name("c.jsonl").write_bytes(renamed.read_bytes())
    assert city.status().pending_dumps == []
    city.ingest()
    assert city.ask("SELECT dump, stored, duplicates FROM dumps") == [("a.jsonl", 2, 1)]


def test_each_tweet_names_the_first_dump_that_held_it(city):
    city.drop("a.jsonl", [post(1, 2), post(2, 1)])
    city.drop("b.jsonl", [delete(9)])
    city.drop("c.jsonl", [post(3, 1), post(1, 2)])
    city.ingest()
    query = "SELECT tweet_id, dump FROM tweets JOIN dumps USING (dump, dump_id) ORDER BY 1"
    assert city.ask(query) == [("1", "a.jsonl"), ("2", "a.jsonl"), ("3", "c.jsonl")]


def test_days_are_utc_and_a_late_dump_leaves_the_others_alone(city):
    city.drop("a.jsonl", [post(1, created_at="2024-05-01T23:30:00-02:00"), post(2, 1), post(3, None)])
    city.ingest()
    before = city.lake.tweets.snapshot().files
    city.drop("late.jsonl", [post(4, 1)])
    city.ingest()
    after = city.lake.tweets.snapshot().files
    assert list(after) == ["2024-05-01", "2024-05-02", "undated-000001"]
    assert [name for name in after if after[name].name != before[name].name] == ["2024-05-01"]


def test_a_refused_file_fails_one_run_and_is_shown_until_it_goes(city, caplog):
    city.drop("good.jsonl", [post(1)])
    bad = city.drop("ids.csv", ["id", "1234567890123", "1234567890124"])
    assert [alert[:16] for alert in city.ingest()] == ["Refused ids.csv:"]
    assert city.ask("SELECT tweet_id FROM tweets") == [("1",)]

    assert city.ingest() == []
    assert "Still refused, until it is removed or replaced: ids.csv" in caplog.text
    assert city.ask("SELECT dump, line FROM rejects") == [("ids.csv", None)]
    assert list(city.status().refused_dumps) == ["ids.csv"]
    os.utime(bad, (1, 1))
    assert city.status().pending_dumps == ["ids.csv"]
    assert city.ingest() == []
    bad.unlink()
    city.ingest()
    assert city.ask("FROM rejects") == []


@pytest.mark.parametrize("bad", [0, 5])
def test_a_failed_check_of_the_first_or_last_batch_stores_no_tweet(city, monkeypatch, bad):
    monkeypatch.setattr(merging, "_TWEETS_PER_CHECK", 2)
    posts = [post(number) for number in range(6)]
    city.drop("a.jsonl", posts)

    def failed_checks(table, rows):
        return ["a check"] if posts[bad]["id_str"] in rows["tweet_id"].to_pylist() else []

    with monkeypatch.context() as patch, pytest.raises(CheckFailedError, match="No new tweet was stored"):
        patch.setattr(gate, "failed_checks", failed_checks)
        city.ingest()
    assert city.ask("SELECT count(*) FROM tweets") == [(0,)]
    city.ingest()
    assert city.ask("SELECT count(*) FROM tweets") == [(6,)]


def test_many_bad_rows_fail_the_run_and_a_few_do_not(city):
    city.drop("few.jsonl", [post(1), "{broken", post(2)])
    assert city.ingest() == []
    city.drop("few.jsonl", [post(1), "{broken", post(2), post(3)])
    city.ingest()
    assert city.ask("SELECT dump, line FROM rejects") == [("few.jsonl", 2)]
    city.drop("many.jsonl", [post(4), *["{broken"] * 5])
    [alert] = city.ingest()
    assert "5 of 6" in alert
    assert city.ask("SELECT count(*) FROM tweets") == [(4,)]


def test_a_file_is_read_only_once_its_writer_has_closed_it(city):
    city.drop("next.jsonl.part", [post(9)])
    with (city.workspace.inbox("tweets") / "slow.jsonl").open("w") as file:
        print(json.dumps(post(1)), file=file, flush=True)
        city.ingest()
        assert city.ask("FROM tweets") == []
        assert city.status().copying_dumps == ["next.jsonl.part", "slow.jsonl"]
    city.ingest()
    assert city.ask("SELECT tweet_id FROM tweets") == [("1",)]


def test_by_default_a_fresh_file_is_waited_for_and_a_growing_one_is_left(city):
    city.drop("whole.jsonl", [post(1)])
    growing, stop = city.drop("growing.jsonl", [post(2)]), threading.Event()

    def append():
        while not stop.wait(0.02):
            with growing.open("a") as file:
                file.write("\n")

    threading.Thread(target=append).start()
    try:
        inbox = replace(city.workspace, settings=Settings()).scan("tweets")
    finally:
        stop.set()
    assert ([dump.name for dump in inbox.dumps], inbox.copying) == (["whole.jsonl"], ["growing.jsonl"])


def test_a_retweet_goes_with_its_original(city):
    original = post(1, author="8")
    city.drop("a.jsonl", [original, post(2, retweeted_status=original), post(3)])
    city.ingest()
    assert city.forget(authors=["8"]) == 2
    assert city.ask("SELECT tweet_id FROM tweets") == [("3",)]


def test_a_forgotten_authors_tweets_stay_out_where_no_author_is_given(city):
    retweet = post(2, retweeted_status={"id_str": "1", "text": "secret"})
    city.drop("a.jsonl", [post(1, author="8", text="secret"), retweet, post(3)])
    city.ingest()
    assert city.forget(authors=["8"]) == 2
    city.drop("b.csv", ["id,text", "1,secret"])
    city.ingest()
    assert city.ask("SELECT tweet_id FROM tweets") == [("3",)]


def test_the_training_sample_is_the_same_before_and_after_ingest(city):
    rows = [post(n, n % 3 or None, text=f"text {n % 40}") for n in range(1, 90)]
    city.drop("a.jsonl", [*rows, post(90, text="RT @a: b"), post(91, text="secret"), delete(91)])
    waiting = unlabelled_tweets(city.workspace, 10, seed=1)
    assert sorted(unlabelled_tweets(city.workspace, 99, 1)["text"].to_pylist()) == sorted(
        {r["text"] for r in rows}
    )
    city.ingest()
    assert len(waiting) == 10
    assert (
        unlabelled_tweets(city.workspace, 10, seed=1)
        == waiting
        != unlabelled_tweets(city.workspace, 10, seed=2)
    )


def test_training_only_reads_the_store(city):
    city.drop("a.jsonl", [post(1), post(2), delete(2)])
    assert unlabelled_tweets(city.workspace, 10, seed=1)["tweet_id"].to_pylist() == ["1"]
    assert city.lake.deletions().revision == city.lake.tweets.snapshot().version == 0


def test_of_racing_runs_one_stores_each_tweet_and_one_answers_for_each_file(anywhere):
    city = City(new_workspace(anywhere))
    city.drop("a.jsonl", [post(n, n % 3 + 1) for n in range(1, 40)])
    city.drop("ids.csv", ["id", "1234567890123", "1234567890124"])
    with ThreadPoolExecutor() as threads:
        alerts = list(threads.map(lambda _: city.ingest(), range(3)))
    assert sorted(map(len, alerts)) == [0, 0, 1]
    assert city.ask("SELECT count(*), count(DISTINCT tweet_id) FROM tweets") == [(39, 39)]
    assert city.ask("SELECT stored, duplicates FROM dumps WHERE refusal IS NULL") == [(39, 0)]


def toot(text, edited_at=None):
    return {
        "id": "55",
        "uri": "https://example.org/users/a/statuses/1",
        "created_at": "2024-05-01T12:00:00Z",
        "edited_at": edited_at,
        "visibility": "public",
        "content": f"<p>{text}</p>",
        "account": {
            "id": "9",
            "acct": "a",
            "uri": "https://example.org/users/a",
            "url": "https://example.org/@a",
        },
    }


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0), ()])
def test_only_the_newest_version_of_an_edited_post_is_kept(city, order):
    city.equip(FIRST)
    versions = [
        toot("at Zzyzx"),
        toot("at Quux", "2024-05-01T13:00:00Z"),
        toot("at Elm", "2024-05-02T13:00:00Z"),
    ]
    for number, records in enumerate([[versions[at]] for at in order] or [versions]):
        city.drop(f"{number}.jsonl", records)
        city.annotate()
    assert city.ask("SELECT text, platform, mention FROM tweets JOIN mentions USING (tweet_id)") == [
        ("at Elm", "mastodon", "Elm")
    ]
    assert holders(city.workspace, "Zzyzx") == holders(city.workspace, "Quux") == []


@pytest.mark.parametrize("is_notice_first", [False, True])
def test_account_events_and_single_scrubs_apply_in_either_order(city, is_notice_first):
    def event(name, user):
        return {"data": {name: {"user": {"id": user}, "event_at": "2024-05-03T00:00:00Z"}}}

    posts = [post(n, author=str(n), point=[1.5, 2.5]) for n in range(1, 6)]
    posts += [post(6, author="6", retweeted_status=posts[0])]
    notices = [event("user_delete", "1"), event("user_protect", "2"), event("user_unprotect", "2")]
    notices += [{"id": "3", "action": "delete", "created_at": "2024-05-01T12:00:00Z", "reason": "scrub_geo"}]
    for name, records in [("a.jsonl", posts), ("b.jsonl", notices)][:: -1 if is_notice_first else 1]:
        city.drop(name, records)
        city.ingest()
    assert city.ask("SELECT tweet_id, lat, platform FROM tweets ORDER BY 1") == [
        ("3", None, "x"),
        ("4", 1.5, "x"),
        ("5", 1.5, "x"),
    ]


def test_what_a_download_leaves_beside_its_file_is_not_read(city):
    inbox = city.workspace.inbox("venues")
    for name in ("city.parquet", "city.parquet.state", "city.parquet.md5", "ohio.state"):
        (inbox / name).write_text(name)
    assert {"city.parquet", "ohio.state"} == {
        name for name in visible_files(inbox) if name.startswith(("city.", "ohio"))
    }
