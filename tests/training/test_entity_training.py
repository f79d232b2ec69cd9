"""The entity track's own part in training. `tests/stages` has the stage."""

import csv
import json

import pytest

from dlocrl.entities.training import is_rival, read_entity_labels
from dlocrl.errors import DlocrlError
from dlocrl.stages.annotate import Days, annotate
from dlocrl.stages.build import build
from dlocrl.stages.forget import forget
from dlocrl.stages.rollback import rollback
from dlocrl.stages.status import status
from dlocrl.stages.tracks import ENTITIES
from dlocrl.stages.train import is_due, plan, train
from dlocrl.stages.train.planning import Run
from dlocrl.stages.train.steps import prepared
from dlocrl_models.entities.base import base_card
from support import ask, drop, post, with_settings


def write(workspace, inbox, name, rows):
    (workspace.inbox(inbox) / name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def labels(workspace):
    with prepared(Run.named(workspace, ENTITIES, plan(workspace, ENTITIES, force=True))) as (training, _):
        return read_entity_labels(training)


def test_the_model_has_learnt_the_sample(entity_trained_original):
    assert status(entity_trained_original).tracks["entities"].metrics["test"]["typed"]["f1"] > 70


def test_rows_are_spans_of_their_tweets_with_the_versions_that_made_them(entity_original):
    with entity_original.connect() as connection:
        [(rows, spans, types, versions)] = connection.sql("""
            SELECT count(*), count(*) FILTER (text[char_start + 1 : char_end] = mention),
                list(DISTINCT type) FILTER (kb_title IS NOT NULL),
                list(DISTINCT (knowledge_version, model_version))
            FROM entities LEFT JOIN tweets USING (tweet_id, created_at, author_id, is_retweet)
        """).fetchall()
    current = ENTITIES.current(entity_original)
    assert (spans, versions) == (rows, [(current.reference, current.model)])
    assert set(types) >= {"person", "sportsteam", "company", "product"}


def test_only_its_own_inputs_call_for_training(entity_workspace):
    workspace = entity_workspace
    slow = with_settings(workspace, "entities", base_tagger="transformer")
    assert (is_due(workspace, ENTITIES), is_due(slow, ENTITIES)) == (False, True)
    assert [is_rival(which, ENTITIES.card(workspace)) for which in (workspace, slow)] == [True, False]
    for count, expected in ((2, False), (60, True)):
        rows = "".join(f"Zorblat {number},company\n" for number in range(count))
        (workspace.inbox("knowledge") / "more.csv").write_text("name,type\n" + rows)
        build(workspace, ENTITIES)
        assert is_due(workspace, ENTITIES) == expected
    rollback(workspace, "knowledge")
    assert not is_due(workspace, ENTITIES)
    workspace.inbox_files("pos_tags")[0].unlink()
    assert is_due(workspace, ENTITIES)


def test_renamed_types_call_for_training(entity_workspace):
    (names,) = entity_workspace.inbox_files("knowledge")
    rows = list(csv.DictReader(names.read_text().splitlines()))
    with names.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"type": row["type"] and f"other.{row['type']}"} for row in rows)
    build(entity_workspace, ENTITIES)
    assert is_due(entity_workspace, ENTITIES)


def test_deleted_tweets_are_left_out_of_every_kind_of_label(entity_workspace):
    mention = {"start": 0, "end": 8, "kind": "Company", "title": "Zentrova"}
    rows = [
        {"id": f"{n}", "author_id": f"7{n}", "text": f"Zentrova {n}", "mentions": [mention]} for n in "123"
    ]
    for inbox in ("entity_labels", "entity_links"):
        write(entity_workspace, inbox, "train-more.jsonl", rows)
    forget(entity_workspace, ["1"], ["72"])
    splits, links, _ = labels(entity_workspace)
    for tweets in (splits.train, links):
        assert [tweet.id for tweet in tweets if len(tweet.id) == 1] == ["3"]
    assert [tweet.mentions[0].kind for tweet in splits.train if tweet.id == "3"] == ["company"]


def test_the_built_in_model_needs_no_input_and_a_knowledge_base_adds_titles(sample_workspace):
    workspace, tracks = with_settings(sample_workspace, "entities", enabled=True), [ENTITIES]
    for dump in workspace.inbox_files("tweets"):
        dump.unlink()
    drop(workspace, "day.jsonl", [post("1", text="Barack Obama is flying to Paris")])
    rows = "SELECT mention, type, kb_title, model_version FROM entities ORDER BY char_start"
    version = base_card()["version"]
    assert train(workspace, ENTITIES) is None
    annotate(workspace, tracks=tracks)
    assert ask(workspace, rows) == [
        ("Barack Obama", "person", None, version),
        ("Paris", "geo-loc", None, version),
    ]

    (workspace.inbox("knowledge") / "titles.csv").write_text("title\nBarack Obama\n")
    build(workspace, ENTITIES)
    annotate(workspace, Days(stale=True), tracks=tracks)
    assert [row[2] for row in ask(workspace, rows)] == ["Barack Obama", None]


def test_a_trained_model_runs_unless_it_is_switched_off(entity_trained_original, trained_original):
    for workspace, running in (
        (trained_original, [False, False, True]),
        (entity_trained_original, [False, True, True]),
    ):
        chosen = [with_settings(workspace, "entities", enabled=enabled) for enabled in (False, "auto", True)]
        assert [bool(ENTITIES.current(one)) for one in chosen] == running
        assert not any(is_due(one, ENTITIES) for one in chosen)


@pytest.mark.parametrize(("kind", "is_promoted"), [("person", False), ("president", True)])
def test_a_weak_model_replaces_the_built_in_one_only_if_it_has_new_types(sample_workspace, kind, is_promoted):
    def about(name, sentence):
        return {"text": f"{name} {sentence}", "mentions": [{"start": 0, "end": len(name), "kind": kind}]}

    workspace = with_settings(sample_workspace, "entities", enabled=True)
    write(
        workspace,
        "entity_labels",
        "train.jsonl",
        [about("it", "rains"), {"text": "Good Day", "mentions": []}],
    )
    write(
        workspace, "entity_labels", "dev.jsonl", [about("Barack Obama", f"spoke at {n}") for n in range(20)]
    )
    assert bool(train(workspace, ENTITIES)) == is_promoted
    assert (ENTITIES.current(workspace).model != base_card()["version"]) == is_promoted


def test_labels_with_nothing_to_learn_are_refused(entity_workspace):
    write(entity_workspace, "entity_labels", "train.jsonl", [{"text": "so sleepy", "mentions": []}])
    with pytest.raises(DlocrlError, match="no entity to learn from"):
        labels(entity_workspace)
