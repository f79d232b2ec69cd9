"""Posts as people and tools really save them."""

import io
import json
from datetime import UTC, datetime

import openpyxl
import pyarrow as pa
import pytest

from dlocrl.errors import RefusedFileError
from dlocrl.readers import limits

ID = "1368169488760100697"
NOON = datetime(2021, 3, 16, 12, tzinfo=UTC)
CLEAN = f"id,created_at,text,lat,lon\n{ID},2021-03-16 12:00:00,Café Brio’s,1.28,-103.8\n"
V1 = {"id_str": "1", "created_at": "Tue Mar 16 12:00:00 +0000 2021", "user": {"id_str": "7"}, "text": "a"}


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("cp1252"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        CLEAN.replace(",", ", "),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        'Tweets, "March,,,\n\n' + CLEAN + ",,,,\n\n",
        CLEAN + "\ufeffid,created_at,text,lat,lon\n",
        ",Longitude,Tweet Id,Full-Text,Date,Time,LAT\n"
        f'0,103.8° W,="{ID}",Café Brio’s,16.03.2021,12:00,１.２８\n',
        jsonl(
            {"Tweet ID": int(ID), "Content": "Café Brio’s", "date": 1615896000, "lat": "1,28", "lng": -103.8}
        ),
    ],
)
def test_a_file_saved_another_way_gives_the_same_post(posts, content):
    read = posts(content)
    assert [post | {"line": 2} for post in read.posts] == posts(CLEAN).posts
    assert read.column("text") == ["Café Brio’s"]
    assert not read.rejects + read.warnings


@pytest.mark.parametrize(
    "written",
    [
        "2021-03-16T12:00:00.999Z",
        "2021-03-16 12:00:00 UTC",
        "2021-03-16 12:00",
        "2021/03/16 20:00 GMT+8",
        "Tue Mar 16 05:00:00 PDT 2021",
        "3/16/2021 12:00 PM",
        "16/03/21 12:00",
        "12:00 PM · Mar 16, 2021",
        "1615896000000000",
        "44271.5",
    ],
)
def test_times(posts, written):
    assert posts(f"id\ttext\tdate\n1\ta\t{written}\n").column("created_at") == [NOON]


@pytest.mark.parametrize(
    "written",
    ["06/03/2021", "21-03-16", "12:00", "March 2021", "2021-02-30 12:00:00", "2021-03-16 12:00 IST", "0"],
)
def test_an_uncertain_time_is_left_out_with_one_warning(posts, monkeypatch, written):
    monkeypatch.setattr(limits, "BATCH_ROWS", 2)
    read = posts(f"id,text,date\n1,a,2021-03-16 12:00:00\n2,b,{written}\n3,c,{written}\n")
    assert read.column("created_at") == [NOON, None, None]
    assert ["day/month" in warning for warning in read.warnings] == [True]


def test_parquet_ids_never_pass_through_a_float(posts, parquet):
    read = posts(
        parquet(id=[int(ID), None], text=["a", "b"], user_id=pa.array([2**63 + 1, None], pa.uint64()))
    )
    assert (read.column("tweet_id"), read.column("author_id")) == ([ID], [str(2**63 + 1)])
    assert [reject["line"] for reject in read.rejects] == [2]
    read = posts(parquet(id=[12345678901.0, float(ID)], text=["a", "b"], user_id=[float(ID), 7.0]))
    assert (read.column("tweet_id"), read.column("author_id")) == (["12345678901"], [None])
    assert "rounded" in read.rejects[0]["reason"]


def test_parquet_of_nested_records_and_other_types(posts, parquet):
    content = parquet(
        id_str=pa.array(["1"], pa.large_string()),
        text=pa.array(["cut"]).dictionary_encode(),
        created_at=pa.array([NOON], pa.timestamp("ns", "Asia/Singapore")),
        extended_tweet=[{"full_text": "whole"}],
        user=[{"id": 7, "created_at": "2010-01-01"}],
        coordinates=[{"coordinates": [103.8, 1.28]}],
    )
    (post,) = posts(content).posts
    fields = ("text", "created_at", "author_id", "lat", "lon")
    assert [post[field] for field in fields] == ["whole", NOON, "7", 1.28, 103.8]


@pytest.mark.parametrize(
    ("written", "link", "expected"),
    [
        ("1.36817E+18", ID, [ID]),
        ("1368169488760100000", ID, [ID]),
        ("1.36817E+18", "1368190000000000001", []),
        ("1368169488760100690", "1368169400000000001", ["1368169488760100690"]),
    ],
)
def test_a_link_restores_only_the_id_that_it_agrees_with(posts, written, link, expected):
    read = posts(f"id,text,url\n1,a,\n{written},b,https://x.com/u/status/{link}\n")
    assert read.column("tweet_id") == ["1", *expected]


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("text,date\na,\nb,\nc,\n", "no_ids"),
        (jsonl({"text": "a"}, {"text": "b"}, {"text": "c"}), "no_ids"),
        ("id,text\n1368169488760100000,a\n1368169488760110000,b\n1368169488760120000,c\n", "ids_mangled"),
    ],
)
def test_ids_are_derived_only_on_request(posts, content, code):
    with pytest.raises(RefusedFileError, match="derive_ids") as refusal:
        posts(content)
    assert refusal.value.code == code
    derived = posts(content, derive_ids=True).column("tweet_id")
    assert len(set(derived)) == 3
    assert derived == posts("text\na\nb\nc\n", derive_ids=True).column("tweet_id")


@pytest.mark.parametrize("content", ["id,text,ID\n1,a,2\n", "id,text\n1,a\ntext,id\nb,2\n"])
def test_columns_that_cannot_be_told_apart_are_refused(posts, content):
    with pytest.raises(RefusedFileError) as refusal:
        posts(content)
    assert refusal.value.code == "ambiguous"


def test_bad_csv_rows_cost_only_themselves(posts):
    rows = ['1,"two\nlines\rmore",en', "3,one,too,many", '"4","a \\"b\\"",en', "5,bare\rCR,en"]
    content = "id,text,lang\n" + "".join(f"{row}\n" for row in rows) + '6,"Привет\n9,inner,en",ru\n7,cu'
    read = posts(content.encode("cp1251"))
    assert [(post["line"], post["tweet_id"], post["text"]) for post in read.posts] == [
        (2, "1", "two\nlines\rmore"),
        (5, "4", 'a "b"'),
        (6, "5", "bare\rCR"),
    ]
    assert [reject["line"] for reject in read.rejects] == [4, 7, 9]


def test_quotes_are_text_in_a_file_that_does_not_quote(posts):
    texts = ['"never closed', "plain, so", '"Hello" she said', '"again', "last"]
    assert posts("id\ttext\n" + "".join(f"1\t{text}\n" for text in texts)).column("text") == texts


def test_each_line_that_a_stray_quote_swallows_is_counted(posts):
    read = posts('id,text\n1,"open\n2,b\n3,"c, d"\n4,e\n')
    assert (read.column("tweet_id"), [reject["line"] for reject in read.rejects]) == (["4"], [2, 3, 4])
    assert "line 2" in read.rejects[2]["reason"]


@pytest.mark.parametrize(
    ("inner", "limit"),
    [("9,a\n" * 10_500, "10,000 lines"), (f"9,{'a' * 999}\n" * 2000, "50,000")],
    ids=["lines", "characters"],
)
def test_a_quoted_text_past_a_limit_is_one_reject(posts, inner, limit):
    read = posts(f'id,text\n1,a\n2,"{inner}"\n3,c\n')
    assert read.column("tweet_id") == ["1", "3"]
    assert [limit in reject["reason"] for reject in read.rejects] == [True]


@pytest.mark.parametrize("order", [("cp1252", "utf-8"), ("utf-8", "cp1252")])
@pytest.mark.parametrize("row", ["1,{}\n", '{{"id": "1", "text": "{}"}}\n'])
def test_no_part_of_a_file_misleads_the_reading_of_another(posts, order, row):
    text, filler = "Café Brio’s", row.format("a" * 40_000) * 30
    first, last = (row.format(text).encode(encoding) for encoding in order)
    texts = posts((b"id,text\n" if row[0] == "1" else b"") + first + filler.encode() + last).column("text")
    assert (texts[0], texts[-1]) == (text, text)


def test_every_sheet_with_a_header_is_read(posts):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    for number in (1, 2):
        sheet = book.create_sheet()
        for row in (["Title"], [], ["ID", "Text", "Date"], [number, "a_x000D_b", NOON.replace(tzinfo=None)]):
            sheet.append(row)
    book.save(content := io.BytesIO())
    read = posts(content.getvalue())
    assert [(post["tweet_id"], post["text"], post["created_at"], post["line"]) for post in read.posts] == [
        ("1", "a\rb", NOON, 4),
        ("2", "a\rb", NOON, 4),
    ]


@pytest.mark.parametrize(
    "layout",
    [
        json.dumps,
        lambda records: json.dumps(records, indent=2),
        lambda records: json.dumps({"statuses": records}, indent=2),
        lambda records: "".join(json.dumps(record, indent=2) for record in records),
        lambda records: "[\n" + ",\n".join(map(json.dumps, records)) + "\n]\n",
        lambda records: "[" + ",\n".join(map(json.dumps, records)) + ",]",
        lambda records: "".join(json.dumps(record) + ",\n" for record in records),
        lambda records: "".join(json.dumps([record]) + "\n" for record in records),
        lambda records: jsonl(*records).replace("\n", "\r\n").encode("utf-16"),
    ],
)
def test_json_layouts(posts, layout):
    read = posts(layout([V1, V1 | {"id_str": "2", "text": "NaN,] \ud83d \\ud83d", "geo": float("nan")}]))
    assert (read.column("text"), read.rejects) == (["a", "NaN,] \ufffd \\ud83d"], [])


def test_a_broken_first_line_is_only_a_bad_row(posts):
    for first in ('{"id_str": "9",\n', 'ext": "the end of a line"}\n', "Exceeded connection limit\n"):
        read = posts(first + jsonl(V1))
        assert (read.column("line"), [reject["line"] for reject in read.rejects]) == ([2], [1])


def test_author_app_language_and_retweets(posts):
    read = posts(
        jsonl(
            V1 | {"lang": "EN", "source": '<a href="https://example.com" rel="nofollow">Swarm</a>'},
            V1 | {"source": "web", "retweeted_status": V1 | {"text": "theirs"}},
            V1 | {"text": "RT @a: by hand…", "truncated": True},
            {
                "data": [
                    {
                        "id": "4",
                        "text": "cut",
                        "author_id": "8",
                        "referenced_posts": [{"type": "retweeted", "id": "5"}],
                    }
                ],
                "includes": {"posts": [{"id": "5", "text": "cut", "note_post": {"text": "whole"}}]},
            },
        )
    )
    fields = ("author_id", "source", "lang", "is_retweet", "text")
    assert [tuple(post[field] for field in fields) for post in read.posts] == [
        ("7", "Swarm", "en", False, "a"),
        ("7", "web", None, True, "theirs"),
        ("7", None, None, True, "RT @a: by hand…"),
        ("8", None, None, True, "whole"),
    ]
    assert ["140" in warning for warning in read.warnings] == [True]


@pytest.mark.parametrize("written", [12, 12.0, "12.0", {"$numberLong": "12"}])
def test_an_id_is_the_same_however_its_number_is_written(posts, written):
    message = {"id": written, "text": "a", "date_unixtime": "1615032000", "from_id": written}
    read = posts(
        jsonl(
            {"id": written, "type": "public_channel", "messages": [message]},
            {"id": written, "body": "a", "created_utc": 1615032000},
            {"id": "13", "text": "a", "edit_history_tweet_ids": [written, "13"]},
            {"event": "delete", "payload": written},
            {"id": written, "action": "delete", "created_at": "2007-01-01"},
        )
    )
    assert read.column("tweet_id") == ["telegram:12/12", "reddit:t1_12", "13"]
    assert [row["tweet_id"] or row["author_id"] for row in read.notices] == ["mastodon:12", "12", "12"]


def test_hydrators_own_layout_has_handles_twice_and_no_author_id(posts):
    read = posts(
        "coordinates,created_at,id,in_reply_to_screen_name,reweet_id,text,tweet_url,user_created_at,"
        "user_screen_name,user_screen_name\n"
        '"13.4,52.5",Sat Mar 06 12:00:00 +0000 2021,2,bob,1,a,https://twitter.com/Ann/status/2,,Ann,Ann\n'
    )
    (post,) = read.posts
    assert (post["author_id"], post["lat"], post["retweeted_id"], read.warnings) == ("ann", 52.5, "1", [])


def test_mongoexports_csv_and_apifys_filler(posts):
    (post,) = posts(
        "_id,text,coordinates.coordinates.0,coordinates.coordinates.1\nObjectId(6043ab),a,13.4,52.5\n"
    ).posts
    assert (post["tweet_id"], post["lat"]) == ("6043ab", 52.5)
    read = posts(jsonl(V1, {"noResults": True}, {"type": "mock_tweet", "id": -1, "text": "A notice"}))
    assert (len(read.posts), read.skipped, read.rejects) == (1, 2, [])


def test_rows_that_end_in_cr_may_hold_lf(posts):
    assert posts('id,text\r1,"a\nb"\r2,c\r').column("text") == ["a\nb", "c"]


def test_broken_utf8_is_not_taken_for_cp1252(posts):
    read = posts("id,text\n1,Café 😀".encode()[:-1] + "\n2,Café\n".encode("cp1252"))
    assert (read.column("text"), [reject["line"] for reject in read.rejects]) == (["Café"], [2])


def test_objects_in_parquet_as_pandas_saves_them(posts, parquet):
    original = pa.array([str({"id": 1, "full_text": "whole"})], pa.large_string())
    dates = [{"$date": "2021-03-06T12:00:00Z"}]
    (post,) = posts(parquet(id=[2], text=["RT @a: cut"], retweeted_status=original, date=dates)).posts
    assert (post["text"], post["retweeted_id"], post["created_at"].day) == ("whole", "1", 6)


def test_snscrapes_box_corner_is_dropped_from_a_table_too(posts, parquet):
    point, place = {"latitude": 1.1, "longitude": 103.6}, {"fullName": "Singapore"}
    texts = {"content": ["a", "b"], "renderedContent": ["a", "b"]}
    read = posts(parquet(id=[1, 2], **texts, coordinates=[point, point], place=[place, None]))
    assert read.column("lat") == [None, 1.1]


def test_mastodons_stream_as_curl_saves_it(posts):
    status = {"id": "1", "uri": "https://a.example/1", "content": "<p>a</p>", "visibility": "public"}
    read = posts(f":)\nevent: update\ndata: {json.dumps(status)}\n\n:thump\nevent: delete\ndata: 2\n\n")
    assert (read.column("text"), [row["tweet_id"] for row in read.notices]) == (["a"], ["mastodon:2"])


def test_utf16_with_no_mark_is_refused(posts):
    with pytest.raises(RefusedFileError, match="UTF-16"):
        posts("id,text\n1,a\n".encode("utf-16-le"))


def test_a_reject_keeps_nothing_of_its_record(posts):
    (reject,) = posts(jsonl(V1, V1 | {"id_str": "2", "text": "secret " * 10_000})).rejects
    assert reject == {"line": 2, "reason": "the text is longer than 50,000 characters"}


def test_tool_made_points(posts):
    twarc = posts("id,text,parsed_created_at,coordinates,tweet_type\n1,a,,103.8 1.28,retweet\n")
    assert [(post["lat"], post["lon"], post["is_retweet"]) for post in twarc.posts] == [(1.28, 103.8, True)]
    unknown = posts("id,text,coordinates\n1,a,3.8 1.28\n")
    assert unknown.column("lat") == [None]
    [warning] = unknown.warnings
    assert "A column of pairs needs its order" in warning
    assert posts(jsonl(V1 | {"coordinates": {"coordinates": "13.8,1.28"}})).column("lat") == [None]


def test_a_point_is_never_swapped_to_fit(posts):
    read = posts("id,text,lat,lon\n1,a,103.8,1.28\n2,b,0,0\n3,c,1.28,\n4,d,0,5\n")
    assert list(zip(read.column("lat"), read.column("lon"), strict=True)) == [*[(None, None)] * 3, (0, 5)]
    [warning] = read.warnings
    assert "latitude and longitude are not swapped" in warning


@pytest.mark.parametrize("content", ["", "\n \n", "\ufeff"])
def test_an_empty_file_holds_nothing(posts, content):
    read = posts(content)
    assert read.posts + read.rejects == []


def test_a_byte_order_mark_counts_only_at_the_start(posts):
    assert posts(b"id,text\n1,\xff\xfe\n").column("text") == ["ÿþ"]


def test_parquet_columns_that_cannot_become_text(posts, parquet):
    unknown_zone = pa.array([0, 0], pa.timestamp("us", "Mars/Olympus"))
    read = posts(parquet(id=[1, 2], text=[b"caf\xe9", "café".encode()], lang=unknown_zone))
    assert (read.column("text"), read.column("lang")) == (["caf\ufffd", "café"], [None, None])


@pytest.mark.parametrize(
    "content",
    [
        jsonl(V1 | {"retweeted_status": V1 | {"id_str": "5", "user": {"id": 6}}}, V1),
        jsonl(
            {
                "rest_id": "1",
                "legacy": {
                    "full_text": "a",
                    "retweeted_status_result": {
                        "result": {"tweet": {"rest_id": "5", "legacy": {"user_id_str": "6"}}}
                    },
                },
            },
            {"rest_id": "2", "legacy": {"full_text": "b"}},
        ),
        jsonl(
            {
                "id": "1",
                "text": "a",
                "referenced_tweets": [{"type": "retweeted", "id": "5", "author_id": "6"}],
            },
            {"id": "2", "text": "b", "referenced_tweets": [{"type": "quoted", "id": "5", "author_id": "6"}]},
        ),
        "status_id,text,retweet_status_id,retweet_user_id\nx1,a,x5,x6\nx2,b,0,NA\n",
        "tweet_id,text,sourcetweet_type,sourcetweet_id,sourcetweet_author_id\n1,a,retweeted,5,6\n2,b,quoted,5,6\n",
    ],
)
def test_a_retweet_names_its_original_and_a_quote_does_not(posts, content):
    fields = ("is_retweet", "retweeted_id", "retweeted_author_id")
    assert [[post[field] for field in fields] for post in posts(content).posts] == [
        [True, "5", "6"],
        [False, None, None],
    ]


@pytest.mark.parametrize("page", ['{"data": %s}', '{"entries": %s}'])
def test_a_page_that_is_nested_too_deep_names_the_limit(posts, page):
    deep = json.dumps({"tweet_results": {"result": V1 | {"id_str": "2"}}})
    for _ in range(limits.JSON_DEPTH + 2):
        deep = page % deep
    read = posts(jsonl(V1) + deep + "\n")
    assert read.column("tweet_id") == ["1"]
    assert read.rejects == [{"line": 2, "reason": "the page is nested deeper than 100 levels"}]


@pytest.mark.parametrize(
    ("column", "cell", "limit"),
    [
        ("user", "{'id': 7, 'more': " + "[" * 101 + "]" * 101 + "}", "100 levels"),
        ("created_at", "16 March 2021" + " " * 50 + "12:00", "60 characters"),
        ("source", "a" * 501, "500 characters"),
    ],
    ids=["object", "time", "app"],
)
def test_a_cell_past_a_limit_draws_a_warning_that_names_it(posts, column, cell, limit):
    read = posts(f'id,text,{column}\n1,a,"{cell}"\n')
    assert read.column("text") == ["a"]
    assert sum(limit in warning for warning in read.warnings) == 1
