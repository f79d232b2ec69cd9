import json

from dlocrl.sample import write_sample
from dlocrl.sample.places import load_places
from dlocrl.workspace import INBOXES
from dlocrl_models.text.names import name_key


def contents(workspace):
    return {path.name: path.read_bytes() for inbox in INBOXES for path in workspace.inbox_files(inbox)}


def test_the_seed_alone_decides_the_files(sample_workspace, tmp_path):
    assert contents(write_sample(tmp_path / "again")) == contents(sample_workspace)
    assert contents(write_sample(tmp_path / "other", seed=8)) != contents(sample_workspace)


def test_each_labelled_span_is_a_name_of_its_venue(sample_workspace):
    names = {
        place.name: {name_key(name) for name in (place.spoken_name, place.handle, *place.nicknames)}
        for place in load_places()
    }
    lines = (sample_workspace.inbox("labels") / "train.jsonl").read_text(encoding="utf-8").splitlines()
    links = [
        (tweet["text"][mention["start"] : mention["end"]], venue["name"])
        for tweet in map(json.loads, lines)
        for mention in tweet["mentions"]
        for venue in mention["venues"]
    ]
    assert len(links) > 300
    assert [(span, venue) for span, venue in links if name_key(span) not in names[venue]] == []


def test_every_place_is_in_singapore():
    assert all(1.2 < place.lat < 1.48 and 103.6 < place.lon < 104.05 for place in load_places())
