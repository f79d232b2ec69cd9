"""Compression, archives, damage and limits."""

import bz2
import gzip
import io
import json
import lzma
import random
import tarfile
import zipfile

import openpyxl
import pyarrow as pa
import pytest
import pyzstd

from dlocrl.errors import RefusedFileError
from dlocrl.readers import limits, read_posts


def dump(ids):
    noise = random.Random(0)
    return b"".join(
        json.dumps({"id": str(i), "text": noise.randbytes(30).hex()}).encode() + b"\n" for i in ids
    )


def tar(**members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return out.getvalue()


def zipped(**members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


STREAMS = {
    "gzip": gzip.compress,
    "bzip2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
}
CONTAINERS = STREAMS | {
    "zip": lambda data: zipped(a=data),
    "tar.gz of tars": lambda data: gzip.compress(tar(a=tar(b=gzip.compress(data)))),
    "zip in a tar": lambda data: tar(a=zipped(b=data)),
}


@pytest.mark.parametrize("pack", CONTAINERS)
def test_any_format_is_found_in_any_container(posts, parquet, pack):
    for content in (dump([1]), b"id,text\n1,a\n", parquet(id=[1], text=["a"])):
        assert posts(CONTAINERS[pack](content)).column("tweet_id") == ["1"]


@pytest.mark.parametrize("pack", STREAMS)
def test_joined_streams_are_all_read(posts, pack):
    content = b"".join(STREAMS[pack](dump(range(start, start + 50))) for start in range(0, 5000, 50))
    assert posts(content).column("tweet_id") == list(map(str, range(5000)))


@pytest.mark.parametrize("pack", [*STREAMS, "tar.gz of tars"])
def test_a_cut_keeps_the_lines_before_it_and_is_counted(posts, pack):
    content = CONTAINERS[pack](dump(range(12_000)))
    read = posts(content[: len(content) * 3 // 4])
    assert 4000 < len(read.posts) < 12_000
    assert read.column("tweet_id") == list(map(str, range(len(read.posts))))
    assert read.rejects
    assert all("cut short" in reject["reason"] for reject in read.rejects)


def test_damage_between_bzip2_streams_is_not_taken_for_the_end(posts):
    read = posts(bz2.compress(dump([1])) + b"?" + bz2.compress(dump([2])))
    assert (len(read.posts), len(read.rejects)) == (1, 1)


def test_a_tar_cut_between_members_is_counted(posts):
    read = posts(tar(a=dump([1]), b=dump([2]))[:1024])
    assert (len(read.posts), len(read.rejects)) == (1, 1)


def test_a_bad_member_does_not_stop_the_others_and_is_named(posts):
    read = posts(tar(a=gzip.compress(dump([1]))[:15], b=b"", c=dump([2]), README=b"About this data"))
    assert read.column("tweet_id") == ["2"]
    assert [reject["reason"][-6:] for reject in read.rejects] == ["(in a)"]
    assert "README" in read.warnings[0]


def test_a_member_whose_posts_would_be_lost_refuses_the_archive(posts):
    with pytest.raises(RefusedFileError, match="dump: b: its ids were rounded"):
        posts(zipped(a=dump([1]), b=b"id,text\n1.2316E+18,a\n"))


def test_members_are_never_written_out(tmp_path, monkeypatch):
    (inbox := tmp_path / "inbox").mkdir()
    monkeypatch.chdir(inbox)
    (inbox / "dump").write_bytes(tar(**{"../escaped": dump([1]), str(tmp_path / "absolute"): dump([2])}))
    assert sum(len(batch.posts) for batch in read_posts(inbox / "dump")) == 2
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["dump", "inbox"]


def test_a_personal_archive_gives_its_own_posts_and_author(posts, tmp_path):
    files = {
        "tweets.js": 'window.YTD.tweets.part0 = [{"tweet": {"id_str": "1", "full_text": "mine"}}]',
        "tweets-part1.js": 'window.YTD.tweets.part1 = [\n{"tweet": {"id_str": "2", "full_text": "too"}}\n]',
        "like.js": 'window.YTD.like.part0 = [{"like": {"tweetId": "3", "fullText": "theirs"}}]',
        "account.js": 'window.YTD.account.part0 = [{"account": {"accountId": "77"}}]',
    }
    read = posts(zipped(**files))
    assert [(post["tweet_id"], post["author_id"]) for post in read.posts] == [("1", "77"), ("2", "77")]
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert next(read_posts(tmp_path / "tweets.js")).posts["author_id"].to_pylist() == ["77"]


@pytest.mark.parametrize(
    "pack", [gzip.compress, STREAMS["zstd"], CONTAINERS["zip"], CONTAINERS["tar.gz of tars"]]
)
def test_a_bomb_is_refused_before_its_rows_are_parsed(saved, pack):
    with pytest.raises(RefusedFileError, match="times its size"):
        next(read_posts(saved(pack(b"id,text\n" + b"1,a\n" * 12 * limits.MIB))))


def test_large_honest_archives_are_not_bombs(posts):
    padded = b"".join(
        line[:-2] + b', "pad": "' + b"x" * 3000 + b'"}\n' for line in dump(range(3000)).splitlines(True)
    )
    for content in (gzip.compress(padded), zipped(a=padded), tar(a=padded), tar(a=gzip.compress(padded))):
        assert len(posts(content).posts) == 3000


def nested(depth):
    return gzip.compress(nested(depth - 1)) if depth else dump([1])


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (lambda: nested(limits.CONTAINER_DEPTH + 1), "too_deep"),
        (
            lambda: gzip.compress(gzip.compress(b'{"text": "') + gzip.compress(b"a" * limits.MIB) * 5000),
            "too_large",
        ),
        (lambda: zipped(a=dump([1]))[:-30], "damaged"),
        (lambda: b"id,text\n", "empty"),
        (lambda: b"[]", "empty"),
        (lambda: zipped(), "empty"),
        (lambda: tar(a=b""), "empty"),
        (lambda: b"PAR1" + bytes(100), "damaged"),
        (lambda: b'[\n{"id": "1", "text": "a"},\n{"id": "2", "te', "damaged"),
        (lambda: random.Random(0).randbytes(5000), "unknown_format"),
        (lambda: b"id,text\n" + b"1,\n" * limits.LEADING_REJECTS + b"2,a\n", "all_rejected"),
        (lambda: b"id,text\n" + b'1,"a\n' + (b"b" * limits.MIB + b"\n") * 33, "too_large"),
    ],
)
def test_refusals(posts, content, code):
    with pytest.raises(RefusedFileError) as refusal:
        posts(content())
    assert refusal.value.code == code


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (lambda: '{"id": "9", "text": "' + "a" * limits.LINE_BYTES + '"}', "line is longer"),
        (lambda: json.dumps({"id": "9", "text": "a" * (limits.TEXT_CHARS + 1)}), "text is longer"),
        (
            lambda: '{"id": "9", "text": "a", "x": ' + "[" * 100_000 + "]" * 100_000 + "}",
            "deeper than about 1,000 levels",
        ),
    ],
)
def test_a_record_past_a_limit_is_rejected_and_the_next_is_read(posts, line, cause):
    read = posts(dump([1, 2]) + line().encode() + b"\n" + dump([3]))
    assert read.column("line") == [1, 2, 4]
    (reject,) = read.rejects
    assert reject["line"] == 3
    assert cause in reject["reason"]


def test_a_sheet_past_the_limit_is_refused(posts, monkeypatch):
    monkeypatch.setattr(limits, "SHEET_ROWS", 2)
    book = openpyxl.Workbook()
    for row in (["id", "text"], [1, "a"], [2, "b"]):
        book.active.append(row)
    book.save(saved := io.BytesIO())
    with pytest.raises(RefusedFileError, match="over 2 rows"):
        posts(saved.getvalue())


def test_text_with_the_magic_word_of_a_tar_is_not_one(posts):
    for word in ("ustar ", "ustar\0"):
        assert posts("id,text\n1,".ljust(257, "a") + word * 200 + "\n").column("tweet_id") == ["1"]


def test_zstandard_with_the_long_window_of_reddit_dumps(posts):
    packer = pyzstd.ZstdCompressor({pyzstd.CParameter.windowLog: 31, pyzstd.CParameter.compressionLevel: 1})
    content = packer.compress(dump(range(9))) + packer.flush()
    with pytest.raises(pyzstd.ZstdError, match="too much memory"):
        pyzstd.decompress(content)
    assert len(posts(content).posts) == 9


@pytest.mark.parametrize("pack", [zipped, tar, None])
def test_an_archive_gives_long_posts_whole_and_only_the_last_edit(posts, tmp_path, pack):
    long = "Rice & beans, " * 19

    def post(number, second, text, **more):
        time = f"Sat Oct 07 12:00:{second:02} +0000 2023"
        return {"tweet": {"id_str": str(number), "created_at": time, "full_text": text} | more}

    def note(second, text):
        return {"noteTweet": {"createdAt": f"2023-10-07T12:00:{second:02}.400Z", "core": {"text": text}}}

    cut = long.replace("&", "&amp;") + "a… https://t.co/abc"
    scripts = {
        "tweets": [
            post(1, 1, cut),
            post(2, 30, f"@someone {cut}", edit_info={"initial": {"editTweetIds": ["1", "2"]}}),
            post(3, 30, "Rice"),
            post(4, 40, f"Other {cut}"),
        ],
        "note_tweet": [note(29, long + "at Funan &lt;"), note(0, long + "at Bugis")],
        "deleted_tweets": [post(5, 0, "gone")],
    }
    files = {
        f"{name.replace('_', '-')}.js": f"window.YTD.{name}.part0 = {json.dumps(records, indent=1)}".encode()
        for name, records in scripts.items()
    }
    if pack:
        read = posts(pack(**files))
        assert ("delete", "5") in [(notice["kind"], notice["tweet_id"]) for notice in read.notices]
    else:
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        read = posts(tmp_path / "tweets.js")
    assert read.column("text")[:3] == [long + "at Bugis", long + "at Funan &lt;", "Rice"]
    assert (read.notices[0]["kind"], read.notices[0]["tweet_id"]) == ("edit", "1")
    assert ["note-tweet.js" in warning for warning in read.warnings] == [True]
