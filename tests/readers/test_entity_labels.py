"""Typed labels, links and parts of speech."""

import json

import pytest

from dlocrl.errors import RefusedFileError
from dlocrl.readers import read_links, read_pos, read_typed

RESOURCE = "http://dbpedia.org/resource/"


def spans(labels):
    return {
        tweet.text: [(tweet.text[one.start : one.end], one.kind, one.title) for one in tweet.mentions]
        for tweet in labels.tweets
    }


def record(*mentions):
    return json.dumps({"text": "Tern Air to Ely", "mentions": mentions}) + "\n"


@pytest.mark.parametrize("line", ["|{}|,|{}|\r\n", "{}\t{}\n"])
def test_neel_offsets_count_the_escaped_text(tmp_path, line):
    texts = ['😀 \\"A&amp;B\\" | Ada Vale &gt; Ely ', "nothing", "short", "Ely"]
    (tmp_path / "train.tsv").write_text("".join(map(line.format, range(1000001, 1000005), texts)))
    (tmp_path / "train_neel.gs").write_text(
        f"1000001\t4\t11\t{RESOURCE}A%26B_(band)\t1\tOrganization12\n"
        f"1000001\t20\t24\t{RESOURCE}Vale\t1\tPerson\n"
        + "1000001\t16\t24\tNIL7\t1\tPerson\n"
        * 2
        + f"1000001\t30\t34\t{RESOURCE}Ely\tLocation\n"
        "1000003\t0\t9\tNIL1\t1\tThing\n1000004\t0\n1000009\t0\t1\tNIL2\t1\tThing\n"
    )
    labels = read_links(tmp_path / "train_neel.gs")
    named = [("A&B", "organization", "A&B (band)"), ("Ada Vale", "person", None), ("Ely", "location", "Ely")]
    assert spans(labels) == {'😀 "A&B" | Ada Vale > Ely ': named, "nothing": []}
    assert labels.rejects["line"].to_pylist() == [6, 7, 8]
    assert read_links(tmp_path / "train.tsv").tweets == []


@pytest.mark.parametrize(("name", "content"), [("a.gs", "1\t0\t1\tNIL\t1\tThing\n"), ("a.tsv", "|1|,|a|\n")])
def test_half_a_neel_pair_is_refused(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(RefusedFileError, match="missing"):
        read_links(tmp_path / name)


def test_links_in_json(saved):
    linked, unlinked = {"start": 0, "end": 8, "Title": "Tern_Air"}, {"start": 12, "end": 15, "type": "Town"}
    expected = [("Tern Air", "entity", "Tern Air"), ("Ely", "town", None)]
    assert spans(read_links(saved(record(linked, unlinked)))) == {"Tern Air to Ely": expected}
    with pytest.raises(RefusedFileError, match="no mention has a title"):
        read_links(saved(record(unlinked)))


def test_typed_labels_need_a_type(saved):
    span = {"start": 0, "end": 8}
    labels = read_typed(saved(record(span | {"type": "company"}) + record(span)))
    assert spans(labels) == {"Tern Air to Ely": [("Tern Air", "company", None)]}
    assert not labels.tweets[0].has_links
    assert labels.rejects["reason"].to_pylist() == ["a mention has no type"]
    assert spans(read_typed(saved("Ely\tB-geo-loc\n"))) == {"Ely": [("Ely", "geo-loc", None)]}


def test_neel_as_a_spreadsheet_saves_it(tmp_path):
    (tmp_path / "a.tsv").write_text('1000001\t"To ""Paris"""\t\n')
    (tmp_path / "a.gs").write_text(f'1000001\t4\t9\t"{RESOURCE}Paris,_Texas"\t1\tLocation\n')
    assert spans(read_links(tmp_path / "a.gs")) == {'To "Paris"': [("Paris", "location", "Paris, Texas")]}


def test_parts_of_speech(saved):
    labels = read_pos(saved('Token\tTag\nI\tO\n#go\t#\n\xa0\tG\n","\t","\n\nno tag\nok\t!\n\n#\tG\n'))
    assert spans(labels) == {
        "I #go \xa0 ,": [("I", "O", None), ("#go", "#", None), (",", ",", None)],
        "#": [("#", "G", None)],
    }
    assert labels.rejects["line"].to_pylist() == [7]
    with pytest.raises(RefusedFileError, match="no tags"):
        read_pos(saved(record()))
