"""Each platform's own records, shuffled over several nights, leave what a plain reckoning says."""

import json
import random
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain, permutations

import pytest

from dlocrl.cli import main
from support import FIRST, holders

START = 1_714_564_800
X_START = 1_785_000_000_000_000_000


def iso(minutes):
    return datetime.fromtimestamp(START + 60 * minutes, UTC).isoformat()


@dataclass
class Story:
    """One post's life: the record of each version, those that would remove it, and any repost's."""

    versions: list
    ids: list
    removals: list = field(default_factory=list)
    repost: dict | None = None


def on_x(number, texts):
    ids, author = [str(X_START + 10 * number + version) for version in range(len(texts))], str(500 + number)
    versions = [
        {
            "id": ids[at],
            "text": text,
            "author_id": author,
            "created_at": iso(at),
            "edit_history_tweet_ids": ids[: at + 1],
        }
        for at, text in enumerate(texts)
    ]
    last = {"tweet": {"id": ids[-1], "author_id": author}}
    removals = [
        {"data": {"delete": last}},
        {"data": {"withheld": last}},
        {"user_suspend": {"id": int(author)}},
        {"id": author, "action": "delete", "created_at": "2012-01-01T00:00:00.000Z", "reason": "protected"},
    ]
    reference = {"type": "retweeted", "id": ids[0], "author_id": author}
    repost = {"id": str(X_START + 10 * number + 9), "text": texts[0], "referenced_tweets": [reference]}
    return Story(versions, ids, removals, repost)


def on_bluesky(number, texts):
    def event(operation, minutes=0, text=None):
        commit = {"operation": operation, "collection": "app.bsky.feed.post", "rkey": str(number)}
        record = {"record": {"text": text, "createdAt": iso(0)}}
        return {"did": did, "time_us": (START + 60 * minutes) * 10**6, "commit": commit | record}

    did = f"did:plc:{number}"
    uri = f"at://{did}/app.bsky.feed.post/{number}"
    versions = [event("update" if at else "create", at, text) for at, text in enumerate(texts)]
    removals = [
        event("delete"),
        {"did": did, "time_us": 1, "account": {"active": False, "status": "deleted"}},
    ]
    repost = {"post": {"uri": uri, "record": {"text": texts[0]}}, "reason": {"by": {"did": "did:plc:fan"}}}
    return Story(versions, [uri] * len(texts), removals, repost)


def on_mastodon(number, texts):
    uri = f"https://one.example/users/ann/statuses/{number}"
    status = {"id": str(number), "uri": uri, "created_at": iso(0), "account": {"acct": "ann"}}
    versions = [
        status | {"content": f"<p>{text}</p>", "edited_at": iso(at) if at else None}
        for at, text in enumerate(texts)
    ]
    if (
        number % 2
    ):  # A stream names a deleted status by its server's number, and sends one such event a boost.
        return Story(versions, [uri] * len(texts), [{"event": "delete", "payload": str(number)}])
    repost = status | {"id": f"{number}000", "uri": f"{uri}/activity", "content": "", "reblog": versions[0]}
    return Story(versions, [uri] * len(texts), [{"type": "Delete", "actor": "", "object": uri}], repost)


def on_reddit(number, texts):
    comment = {"id": str(number), "author": "ann", "created_utc": START}
    versions = [
        comment | {"body": text, "edited": at > 0 and START + 60 * at} for at, text in enumerate(texts)
    ]
    return Story(versions, [f"reddit:t1_{number}"] * len(texts), [comment | {"body": "[deleted]"}])


def on_telegram(number, texts):
    message = {"id": number, "type": "message", "date_unixtime": str(START)}
    messages = [
        message | {"text": text} | ({"edited_unixtime": str(START + 60 * at)} if at else {})
        for at, text in enumerate(texts)
    ]
    versions = [{"type": "public_channel", "id": 5, "messages": [one]} for one in messages]
    return Story(versions, [f"telegram:5/{number}"] * len(texts))


PLATFORMS = {
    "x": on_x,
    "bluesky": on_bluesky,
    "mastodon": on_mastodon,
    "reddit": on_reddit,
    "telegram": on_telegram,
}


def history(chance):
    """All the records, the rows that must stay, and the words that must go. Platforms share their numbers."""
    records, kept, gone = [], [], []
    for platform, tell in PLATFORMS.items():
        for number in range(1, 9):
            words = [f"{platform.title()}{number}v{version}x" for version in range(chance.randint(1, 3))]
            story = tell(number, [f"at {word}" for word in words])
            removal = [chance.choice(story.removals)] if story.removals and chance.random() < 0.4 else []
            records += [*story.versions, chance.choice(story.versions), *removal]
            if not removal:
                kept.append((story.ids[-1], platform, False, words[-1]))
            if story.repost:
                records.append(story.repost)
                if not removal and len(words) == 1:
                    kept.append((story.ids[0], platform, True, words[0]))
            gone += words if removal else words[:-1]
    records += [{"user_unsuspend": {"id": 500 + number}} for number in range(1, 9)]
    chance.shuffle(records)
    return records, sorted(kept), gone


@pytest.mark.parametrize("seed", range(2))
def test_any_order_over_several_nights_leaves_the_newest_text_of_what_was_not_deleted(city, seed):
    records, kept, gone = history(random.Random(seed))
    city.equip(FIRST)
    for night in range(3):
        city.drop(f"{night}.jsonl", records[night::3])
        city.annotate(accept_drift=True)
    rows = (
        "SELECT coalesce(retweeted_id, tweet_id), platform, tweets.is_retweet, {} FROM tweets {} ORDER BY ALL"
    )
    assert city.ask(rows.format("text[4:]", "")) == kept
    assert city.ask(rows.format("mention", "JOIN mentions USING (tweet_id)")) == kept
    assert city.ask("SELECT count(*) FROM mentions") == [(len(kept),)]
    assert [word for word in gone[::12] if holders(city.workspace, word)] == []


@pytest.mark.parametrize("seed", range(10))
def test_read_gives_the_same_from_one_file(tmp_path, capsys, seed):
    records, kept, _ = history(random.Random(seed))
    (tmp_path / "dump").write_text("\n".join(map(json.dumps, records)))
    assert main(["read", str(tmp_path / "dump")]) == 0
    posts = map(json.loads, capsys.readouterr().out.splitlines())
    rows = [
        (p["retweeted_id"] or p["tweet_id"], p["platform"], p["is_retweet"], p["text"][3:]) for p in posts
    ]
    assert sorted(rows) == kept


def test_one_mastodon_servers_deletion_reaches_the_copy_from_another(city, capsys):
    nights = [[], [], []]
    for number, order in enumerate([*permutations(range(3)), (0, 0, 0), (0, 0, 1), (0, 1, None)], 1):
        here = on_mastodon(number, ["a"]).versions[0]
        records = (here, here | {"id": f"9{number}"}, {"event": "delete", "payload": f"9{number}"})
        for night, record in zip(order, records, strict=True):
            if night is not None:
                nights[night].append(record)
    for night, records in enumerate(nights):
        city.drop(f"{night}.jsonl", records)
        city.ingest()
    assert city.ask("SELECT tweet_id FROM tweets") == [(here["uri"],)]
    (whole := city.workspace.root / "all").write_text("\n".join(map(json.dumps, chain(*nights))))
    capsys.readouterr()
    assert main(["read", str(whole)]) == 0
    assert json.loads(capsys.readouterr().out)["tweet_id"] == here["uri"]


@pytest.mark.parametrize("is_notice_first", [False, True])
def test_a_batch_scrub_clears_points_and_keeps_the_posts(city, is_notice_first):
    ids = [str(X_START + number) for number in range(3)]
    posts = [
        {"id": one, "text": "a", "author_id": author, "lat": 1, "lon": 2}
        for one, author in zip(ids, "778", strict=True)
    ]
    scrubs = [
        {"id": one, "action": "delete", "created_at": iso(0), "reason": "scrub_geo"} for one in (ids[0], "8")
    ]
    for night, records in enumerate((scrubs, posts) if is_notice_first else (posts, scrubs)):
        city.drop(f"{night}.jsonl", records)
        city.ingest()
    assert city.ask("SELECT tweet_id, lat FROM tweets ORDER BY 1") == list(
        zip(ids, (None, 1, None), strict=True)
    )
