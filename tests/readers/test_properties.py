"""Seeded properties: round trips, exact accounting, fast paths against slow ones, and no crashes."""

import contextlib
import csv
import io
import json
from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dlocrl.errors import RefusedFileError
from dlocrl.readers import posts as posts_module
from dlocrl.readers import read_labels, read_posts, read_venues, v1_lines
from dlocrl.readers.times import as_time
from dlocrl.readers.values import as_text

CASES = sorted(
    path for path in (Path(__file__).parent / "cases").iterdir() if path.stem not in ("README", "expected")
)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)

texts = st.lists(st.sampled_from([*'ab ,;"\t\n\r\\&<>é’牛😀\x85\u2028', "&amp;", "NA"]), max_size=12).map(
    "".join
)
times = st.datetimes(datetime(2006, 3, 21), datetime(2099, 1, 1)).map(lambda time: time.replace(tzinfo=UTC))
rows = st.tuples(st.integers(1, 2**63 - 1).filter(lambda n: n % 100), texts.map("at {}".format), times)


def escaped(text):
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


@seeded
@given(st.lists(rows, min_size=1, max_size=5), st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-16"]))
def test_every_format_gives_back_what_was_written(posts, parquet, written, delimiter, encoding):
    expected = [(str(tweet_id), text, time.replace(microsecond=0)) for tweet_id, text, time in written]
    written = [(tweet_id, escaped(text), time) for tweet_id, text, time in written]
    csv.writer(table := io.StringIO(), delimiter=delimiter).writerows([("id", "text", "date"), *written])
    v1 = [
        {"id": i, "text": text, "created_at": f"{time:%a %b %d %T %z %Y}", "user": {}}
        for i, text, time in written
    ]
    v2 = [{"id": str(i), "text": text, "created_at": time.isoformat()} for i, text, time in written]
    for content in (
        table.getvalue().encode(encoding),
        "\n".join(json.dumps(post, ensure_ascii=False) for post in v1).encode(encoding),
        json.dumps({"data": v2}, indent=1),
        parquet(**dict(zip(("id", "text", "date"), zip(*written, strict=True), strict=True))),
    ):
        assert [
            (post["tweet_id"], post["text"], post["created_at"]) for post in posts(content).posts
        ] == expected


@seeded
@given(st.lists(st.tuples(times, st.integers(-48, 56), st.integers(0, 5)), max_size=20))
def test_times_in_mixed_spellings_and_zones(written):
    spellings = (
        datetime.isoformat,
        format_datetime,
        "{:%a %b %d %T %z %Y}".format,
        "{:%F %T %z}".format,
        "{:%d %B %Y %I:%M:%S %p %z}".format,
        lambda time: int(time.replace(microsecond=0).timestamp() * 1000),
    )
    column = [
        spellings[way](time.astimezone(timezone(timedelta(minutes=15 * zone)))) for time, zone, way in written
    ]
    assert as_time(as_text(column)).to_pylist() == [time.replace(microsecond=0) for time, _, _ in written]


LINES = {
    '{"id_str": "1", "text": "a", "created_at": "", "user": {}}': "posts",
    '{"id": "1", "text": "a"}': "posts",
    '{"data": [{"id": "1", "text": "a", "public_metrics": {}}]}': "posts",
    '{"delete": {"status": {"id": 1}}}': "notices",
    '{"limit": {"track": 1}}': "skipped",
    '{"data": []}': "skipped",
    '{"id_str": "1", "text": " ", "created_at": "", "user": {}}': "rejects",
    '{"delete": {}}': "rejects",
    '{"id": "1", "te': "rejects",
    "{}": "rejects",
    "7": "rejects",
    " ": "blank",
}


@seeded
@given(st.lists(st.sampled_from(list(LINES)), max_size=30))
def test_every_record_is_accounted_for(posts, lines):
    lines = [next(iter(LINES)), *lines]
    read = posts("\n".join(lines))
    fates = [LINES[line] for line in lines]
    assert read.column("line") == [number for number, fate in enumerate(fates, 1) if fate == "posts"]
    assert [row["line"] for row in read.rejects] == [
        number for number, fate in enumerate(fates, 1) if fate == "rejects"
    ]
    assert (len(read.notices), read.skipped) == (fates.count("notices"), fates.count("skipped"))


@pytest.mark.parametrize(
    "case", [case for case in CASES if case.name[:3] in ("v1_", "v2_", "zee", "aca", "sns")]
)
def test_decoding_only_some_fields_changes_nothing(posts, monkeypatch, case):
    fast = posts(case.read_bytes())
    monkeypatch.setattr(posts_module, "decoder_for", lambda _: msgspec.json.decode)
    monkeypatch.setattr(posts_module, "is_lines", lambda _: False)
    slow = posts(case.read_bytes())
    assert (fast.posts, fast.notices, fast.skipped) == (slow.posts, slow.notices, slow.skipped)


V1_VALUES = {
    "id_str": ["1", "", 2],
    "id": [3, "4", 5.0, 2**64],
    "text": ["a &amp; b", "", "NA", "\ud83d", "é\n"],
    "full_text": ["whole", " "],
    "created_at": ["Sat Mar 06 12:00:00 +0000 2021", "2021-03-06", {"$date": 1615032000000}],
    "user": [{}, {"id": 7}, {"id_str": "8", "id": 9}, "ann"],
    "truncated": [True, False],
    "extended_tweet": [{"full_text": "longer"}, {}],
    "retweeted_status": [{"id": 6, "text": "theirs", "user": {"id_str": "9"}, "truncated": True}, {}],
    "coordinates": [{"coordinates": [103.8, 1]}, {"coordinates": [1]}, {"coordinates": ["103", "1"]}],
    "geo": [{"coordinates": [1.5, 103.5]}],
    "edit_history": [{"edit_tweet_ids": ["1", "10"]}],
}
v1_posts = st.fixed_dictionaries(
    {key: st.just(V1_VALUES[key][0]) for key in ("id_str", "text", "created_at", "user")}
).flatmap(
    lambda post: st.lists(st.sampled_from([(k, v) for k in V1_VALUES for v in (*V1_VALUES[k], None)])).map(
        lambda changes: json.dumps(post | dict(changes))
    )
)


@seeded
@given(st.lists(v1_posts | st.sampled_from([*LINES, "{} {}", "null"]), max_size=12))
def test_arrow_reads_lines_as_python_does(posts, lines):
    content = "\n".join([*[next(iter(LINES))] * 2, *lines])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(v1_lines, "_BLOCK_LINES", 2)
        fast = posts(content)
        patch.setattr(posts_module, "is_lines", lambda _: False)
        slow = posts(content)
    for read in (fast, slow):
        read.notices.sort(key=str)
        read.warnings.sort()
    assert vars(fast) == vars(slow)


@settings(seeded, max_examples=250)
@given(
    st.sampled_from(CASES),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=3)), max_size=3),
)
def test_damaged_files_are_read_or_refused(saved, case, edits):
    content = bytearray(case.read_bytes())
    for place, removed, added in edits:
        start = int(place * len(content))
        content[start : start + removed] = added
    path = saved(bytes(content))
    with contextlib.suppress(RefusedFileError):
        for batch in read_posts(path):
            assert batch.posts["tweet_id"].null_count == batch.posts["text"].null_count == 0
    with contextlib.suppress(RefusedFileError):
        for batch in read_venues(path):
            assert batch.venues["venue_id"].null_count == batch.venues["name"].null_count == 0


@seeded
@given(st.lists(st.tuples(st.text("aé#😀,", min_size=1, max_size=3), st.sampled_from("OBILUES")), min_size=1))
def test_conll_spans_cover_exactly_the_tagged_tokens(saved, tokens):
    content = "".join(f"{token}\t{'O' if tag == 'O' else tag + '-x'}\n" for token, tag in tokens)
    (tweet,) = read_labels(saved(content)).tweets
    covered = [
        word for mention in tweet.mentions for word in tweet.text[mention.start : mention.end].split(" ")
    ]
    assert covered == [token for token, tag in tokens if tag != "O"]
