import json
import os
import random
import threading
from dataclasses import replace

import pytest

from dlocrl.annotation import finish, ingest
from dlocrl.errors import InputAlertError
from dlocrl.settings import Settings
from dlocrl.store import merging, partitions
from dlocrl.store.dumps import scan_inbox
from dlocrl.store.forget import forget
from dlocrl.store.sampling import unlabelled_tweets
from dlocrl.store.status import status


def delete(tweet_id):
    return {"delete": {"status": {"id_str": str(tweet_id)}}}


def scrub(author, last_id):
    return {"scrub_geo": {"user_id_str": author, "up_to_status_id_str": str(last_id)}}


@pytest.mark.parametrize("seed", range(3))
def test_any_dumps_in_any_order_match_a_plain_dictionary(workspace, post, drop, ask, monkeypatch, seed):
    monkeypatch.setattr(partitions, "ROWS_PER_GROUP", 7)
    monkeypatch.setattr(partitions, "UNDATED_TWEETS_PER_FILE", 5)
    monkeypatch.setattr(merging, "_TWEETS_PER_MERGE", 50)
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
            drop(workspace, f"{name}.jsonl", rows)
            seen, deleted, records = seen | set(ids), deleted | set(gone), records + len(rows)
            scrubbed[author] = max(scrubbed[author], last_id)
        ingest(workspace)
        expected = [(n, None if n <= scrubbed[str(n % 3)] else 1.5) for n in sorted(seen - deleted)]
        assert ask(workspace, "SELECT tweet_id::INT, lat FROM tweets ORDER BY 1") == expected
        assert sum(status(workspace).records.values()) == records


def test_a_renamed_or_copied_dump_is_not_read_again(workspace, post, drop, ask):
    path = drop(workspace, "a.jsonl", [post(1), post(1), post(2)])
    ingest(workspace)
    renamed = path.rename(path.with_name("b.jsonl"))
    path.with_name("c.jsonl").write_bytes(renamed.read_bytes())
    assert status(workspace).pending_dumps == []
    ingest(workspace)
    assert ask(workspace, "SELECT dump, stored, duplicates FROM dumps") == [("a.jsonl", 2, 1)]


def test_each_tweet_names_the_first_dump_that_held_it(workspace, post, drop, ask):
    drop(workspace, "a.jsonl", [post(1, 2), post(2, 1)])
    drop(workspace, "b.jsonl", [delete(9)])
    drop(workspace, "c.jsonl", [post(3, 1), post(1, 2)])
    ingest(workspace)
    query = "SELECT tweet_id, dump FROM tweets JOIN dumps USING (dump, dump_id) ORDER BY 1"
    assert ask(workspace, query) == [("1", "a.jsonl"), ("2", "a.jsonl"), ("3", "c.jsonl")]


def test_days_are_utc_and_a_late_dump_leaves_the_others_alone(workspace, post, drop):
    drop(workspace, "a.jsonl", [post(1, created_at="2024-05-01T23:30:00-02:00"), post(2, 1), post(3, None)])
    ingest(workspace)
    before = {path.stem: path.stat().st_ino for path in (workspace.store / "tweets").iterdir()}
    drop(workspace, "late.jsonl", [post(4, 1)])
    ingest(workspace)
    after = {path.stem: path.stat().st_ino for path in (workspace.store / "tweets").iterdir()}
    assert list(partitions.load(workspace)) == ["2024-05-01", "2024-05-02", "undated-000001"]
    assert [name for name in after if after[name] != before[name]] == ["2024-05-01"]


def test_a_refused_file_fails_one_run_and_is_shown_until_it_goes(workspace, post, drop, ask):
    drop(workspace, "good.jsonl", [post(1)])
    bad = drop(workspace, "ids.csv", ["id", "1234567890123", "1234567890124"])
    ingest(workspace)
    with pytest.raises(InputAlertError, match=r"ids\.csv"):
        finish(workspace, [])
    assert ask(workspace, "SELECT tweet_id FROM tweets") == [("1",)]

    ingest(workspace)
    finish(workspace, [])
    assert ask(workspace, "SELECT dump, line FROM rejects") == [("ids.csv", None)]
    assert list(status(workspace).refused_dumps) == ["ids.csv"]
    os.utime(bad, (1, 1))
    assert status(workspace).pending_dumps == ["ids.csv"]
    ingest(workspace)
    finish(workspace, [])
    bad.unlink()
    ingest(workspace)
    assert ask(workspace, "FROM rejects") == []


def test_many_bad_rows_fail_the_run_and_a_few_do_not(workspace, post, drop, ask):
    drop(workspace, "few.jsonl", [post(1), "{broken", post(2)])
    ingest(workspace)
    finish(workspace, [])
    drop(workspace, "few.jsonl", [post(1), "{broken", post(2), post(3)])
    ingest(workspace)
    assert ask(workspace, "SELECT dump, line FROM rejects") == [("few.jsonl", 2)]
    drop(workspace, "many.jsonl", [post(4), *["{broken"] * 5])
    ingest(workspace)
    with pytest.raises(InputAlertError, match="5 of 6"):
        finish(workspace, [])
    assert ask(workspace, "SELECT count(*) FROM tweets") == [(4,)]


def test_a_file_is_read_only_once_its_writer_has_closed_it(workspace, post, drop, ask):
    drop(workspace, "next.jsonl.part", [post(9)])
    with (workspace.inbox("tweets") / "slow.jsonl").open("w") as file:
        print(json.dumps(post(1)), file=file, flush=True)
        ingest(workspace)
        assert ask(workspace, "FROM tweets") == []
        assert status(workspace).copying_dumps == ["next.jsonl.part", "slow.jsonl"]
    ingest(workspace)
    assert ask(workspace, "SELECT tweet_id FROM tweets") == [("1",)]


def test_by_default_a_fresh_file_is_waited_for_and_a_growing_one_is_left(workspace, post, drop):
    drop(workspace, "whole.jsonl", [post(1)])
    growing, stop = drop(workspace, "growing.jsonl", [post(2)]), threading.Event()

    def append():
        while not stop.wait(0.02):
            with growing.open("a") as file:
                file.write("\n")

    threading.Thread(target=append).start()
    try:
        inbox = scan_inbox(replace(workspace, settings=Settings()), "tweets")
    finally:
        stop.set()
    assert ([dump.name for dump in inbox.dumps], inbox.copying) == (["whole.jsonl"], ["growing.jsonl"])


def test_a_retweet_goes_with_its_original(workspace, post, drop, ask):
    original = post(1, author="8")
    drop(workspace, "a.jsonl", [original, post(2, retweeted_status=original), post(3)])
    ingest(workspace)
    assert forget(workspace, author_ids=["8"]) == 2
    assert ask(workspace, "SELECT tweet_id FROM tweets") == [("3",)]


def test_a_forgotten_authors_tweets_stay_out_where_no_author_is_given(workspace, post, drop, ask):
    retweet = post(2, retweeted_status={"id_str": "1", "text": "secret"})
    drop(workspace, "a.jsonl", [post(1, author="8", text="secret"), retweet, post(3)])
    ingest(workspace)
    assert forget(workspace, author_ids=["8"]) == 2
    drop(workspace, "b.csv", ["id,text", "1,secret"])
    ingest(workspace)
    assert ask(workspace, "SELECT tweet_id FROM tweets") == [("3",)]


def test_the_training_sample_is_the_same_before_and_after_ingest(workspace, post, drop):
    rows = [post(n, n % 3 or None, text=f"text {n % 40}") for n in range(1, 90)]
    drop(workspace, "a.jsonl", [*rows, post(90, text="RT @a: b"), post(91, text="secret"), delete(91)])
    waiting = unlabelled_tweets(workspace, 10, seed=1)
    assert sorted(unlabelled_tweets(workspace, 99, 1)["text"].to_pylist()) == sorted(
        {r["text"] for r in rows}
    )
    ingest(workspace)
    assert len(waiting) == 10
    assert unlabelled_tweets(workspace, 10, seed=1) == waiting != unlabelled_tweets(workspace, 10, seed=2)
