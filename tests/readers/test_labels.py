"""Labels, and the small files that people edit by hand."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dlocrl.errors import RefusedFileError
from dlocrl.readers import read_labels, read_table, read_text
from dlocrl_models.labels import LabelledTweet, Mention, Venue

TEXT = "😀 Funan or Bugis"
GOOD = {"id": 1, "text": TEXT, "mentions": []}


def test_conll_tokens_are_decoded(saved):
    (tweet,) = read_labels(saved("&lt;3 O\nA&amp;W B-LOC\n")).tweets
    assert (tweet.text, tweet.mentions) == ("<3 A&W", (Mention(3, 6, "LOC"),))


def test_json_labels(saved):
    mentions = [
        {"start": 11, "end": 16, "kind": "Area", "poi_id": "p1", "venues": None},
        {"Start": "2", "End": 7.0, "venues": [{"name": "Funan", "lat": 1.29, "lon": 103.85}]},
    ]
    labels = read_labels(saved(json.dumps(GOOD | {"lat": 1.3, "lon": 103.8, "mentions": mentions})))
    expected = (Mention(2, 7, venues=(Venue("Funan", 1.29, 103.85),)), Mention(11, 16, "area", poi_id="p1"))
    assert labels.tweets == [LabelledTweet("1", TEXT, expected, 1.3, 103.8)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"mentions": [{"start": 11, "end": 17}]}, "outside"),
        ({"mentions": [{"start": -5, "end": 16}]}, "outside"),
        ({"mentions": [{"start": 1, "end": 2}]}, "blank"),
        ({"mentions": [{"start": 2, "end": 10}, {"start": 8, "end": 16}]}, "overlap"),
        ({"mentions": [{"start": 2, "end": 7, "kind": "Funan"}]}, "kind"),
        ({"mentions": [{"start": "Funan", "end": 7}]}, "mentions[0].start"),
        ({"mentions": [{"start": 2, "end": 7, "venues": [{"name": "F", "lat": 103, "lon": 1}]}]}, "range"),
        ({"mentions": None}, "no list of mentions"),
        ({"text": ""}, "empty"),
        ({"id": 1}, "same id"),
    ],
)
def test_a_bad_label_is_rejected_with_its_cause(saved, change, cause):
    labels = read_labels(saved(f"{json.dumps(GOOD)}\n{json.dumps(GOOD | {'id': 2} | change)}\n"))
    (reject,) = labels.rejects.to_pylist()
    assert (len(labels.tweets), reject["line"]) == (1, 2)
    assert cause in reject["reason"]
    assert "Funan" not in reject["reason"]


@pytest.mark.parametrize("separator", [" ", "\t", "\tNN\t", ",", ";"])
@pytest.mark.parametrize(
    "tags",
    [
        "O O B-a I-a B-a B-geo-loc",
        "O O B-a L-a U-a U-geo-loc",
        "O O B-a E-a S-a S-geo-loc",
        "O O I-a I-a B-a I-geo-loc",
    ],
)
def test_conll_schemes_and_separators(saved, separator, tags):
    tokens = ["#", ",", "Lau", "Pa", "#Funan", "牛车水"]
    sentence = "".join(
        f"{token}{separator}{tag}\r\n" for token, tag in zip(tokens, tags.split(), strict=True)
    )
    labels = read_labels(
        saved(f"token{separator}tag\n{sentence}-DOCSTART- O\n# id = 2\n{sentence}\n\nno tag\n")
    )
    first, second = labels.tweets
    assert [(first.text[one.start : one.end], one.kind) for one in first.mentions] == [
        ("Lau Pa", "a"),
        ("#Funan", "a"),
        ("牛车水", "geo-loc"),
    ]
    assert (second.text, second.mentions, second.has_links) == (" ".join(tokens), first.mentions, False)
    assert first.id != second.id
    assert labels.rejects["line"].to_pylist() == [18]


@pytest.mark.parametrize("content", ["id,text\n1,a\n", '{"id": "1", "text": "a"}\n'])
def test_a_dump_of_posts_is_not_labels(saved, content):
    with pytest.raises(RefusedFileError) as refusal:
        read_labels(saved(content))
    assert refusal.value.code == "not_labels"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_small_files_in_any_encoding(saved, encoding):
    assert read_text(saved('city = "Zürich"\r\n'.encode(encoding))) == 'city = "Zürich"\n'
    content = "My list\n\nPhrase;Venue ID\n Café ;007\n;\nNA;\n".encode(encoding)
    table = read_table(
        saved(content), {"phrase": [], "poi_id": ["venue id"], "note": []}, required=["phrase"]
    )
    assert [tuple(row.values()) for row in table.to_pylist()] == [
        ("Café", "007", None, 4),
        ("NA", None, None, 6),
    ]


def test_a_bad_row_of_a_small_table_is_an_error(saved):
    with pytest.raises(RefusedFileError, match="dump: line 3"):
        read_table(saved("phrase\na\nb,c\n"), {"phrase": []})


def task(*annotations):
    return {"id": 1, "data": {"post": TEXT}, "annotations": list(annotations)}


STUDIO = {"start": 3, "end": 8, "text": "Funan", "labels": ["Food Court"]}
STUDIO_CELL = json.dumps([STUDIO]).replace('"', '""')


@pytest.mark.parametrize(
    "export",
    [
        [
            task({"result": [{"value": STUDIO}, {"value": {"choices": ["a"]}}]}, {"was_cancelled": True}),
            task(),
        ],
        [{"id": 1, "annotation_id": 5, "text": TEXT, "topics": ["a"], "places": [STUDIO]}],
        f'annotation_id,id,label,text\n5,1,"{STUDIO_CELL}",{TEXT}\n,2,,unlabelled\n',
        [{"id": 1, "data": TEXT, "label": [[2, 7, "Food Court"]]}],
        [
            {
                "text": TEXT,
                "entities": [{"start_offset": 2, "end_offset": 7, "label": "Food Court"}],
                "relations": [],
            }
        ],
        [
            {"text": TEXT, "spans": [{"start": 2, "end": 7, "label": "Food Court"}], "answer": answer}
            for answer in ("reject", "accept", "ignore")
        ],
    ],
)
def test_exports_of_labelling_tools(saved, export):
    labels = read_labels(saved(export if isinstance(export, str) else json.dumps(export)))
    (tweet,) = labels.tweets
    assert (tweet.text, tweet.mentions, tweet.has_links) == (TEXT, (Mention(2, 7, "Food Court"),), False)
    assert not len(labels.rejects)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.lists(st.lists(st.sampled_from(["😀", "😀😀", "at", "é"]), max_size=5), min_size=1, max_size=4),
    st.sampled_from([("utf-32-le", ""), ("utf-16-le", "UTF-16 units"), ("utf-8", "UTF-8 bytes")]),
)
def test_offsets_in_any_unit_give_the_same_spans(saved, openings, counting):
    encoding, unit = counting
    texts = [" ".join([*opening, "Lau Pa Sat and then home"]) for opening in [*openings, ["😀"]]]
    labels = read_labels(saved("\n".join(labelled(text, "Lau Pa Sat", encoding) for text in texts)))
    assert named(labels) == ["Lau Pa Sat"] * len(texts)
    assert [unit in warning for warning in labels.warnings] == [True] * bool(unit)


@pytest.mark.parametrize("encoding", ["utf-32-le", "utf-8"])
def test_offsets_in_a_script_with_no_spaces(saved, encoding):
    texts = ["去上野公园看樱花今天的天气非常好所以人也特别多", "今天下午我们在上野公园见面"]
    labels = read_labels(saved("\n".join(labelled(text, "上野公园", encoding) for text in texts)))
    assert named(labels) == ["上野公园"] * 2


def test_a_span_that_fits_bytes_by_chance_follows_its_file(saved):
    spans = [("it’s at Lau Pa Sat", "Lau Pa Sat")] * 2 + [("it’s #atZoo!!", "Zoo!!")]
    labels = read_labels(saved("\n".join(labelled(*span, "utf-32-le") for span in spans)))
    assert (named(labels), labels.warnings) == ([name for _, name in spans], [])


def labelled(text, name, encoding):
    at, unit_bytes = text.index(name), len(" ".encode(encoding))
    start, end = (len(text[:edge].encode(encoding)) // unit_bytes for edge in (at, at + len(name)))
    return json.dumps({"text": text, "mentions": [{"start": start, "end": end}]})


def named(labels):
    return [tweet.text[one.start : one.end] for tweet in labels.tweets for one in tweet.mentions]
