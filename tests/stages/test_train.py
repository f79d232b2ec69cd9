from dataclasses import replace
from datetime import timedelta

import pytest

from dlocrl.errors import DlocrlError
from dlocrl.lake.locations import list_files
from dlocrl.stages import train
from dlocrl.stages.train import examples
from dlocrl.track import BuiltIn, Step
from support import FIRST, SECOND, City, drop, new_workspace, post, with_settings


def current(city, track=FIRST):
    return track.current_model(city.lake.registry.shelves())


@pytest.fixture
def built_in(tmp_path):
    """The first track, with a built-in model that scores as if it had two labels."""
    (tmp_path / "score").write_text("2")
    return replace(FIRST, model=replace(FIRST.model, built_in=lambda: BuiltIn("base-1", tmp_path, {})))


def test_only_changed_labels_settings_or_names_call_for_training(city):
    for track in city.tracks:
        city.equip(track)
    workspace = city.workspace
    assert train.plan(workspace, FIRST) is None
    assert train.plan(workspace, FIRST, force=True)
    assert train.plan(with_settings(workspace, "training", seed=1), FIRST)
    for names, is_due in (("Fir", False), ("Fir Yew Bay Box", True)):
        drop(workspace, "more.txt", [names], "venues")
        city.build(FIRST)
        assert train.is_due(workspace, FIRST) == is_due
    assert not train.is_due(workspace, SECOND)
    city.label(SECOND, 2)
    assert train.is_due(workspace, SECOND)


def test_a_worse_model_is_neither_promoted_nor_tried_again_and_the_deciding_score_is_named(city):
    city.equip(FIRST)
    city.label(FIRST, 5)
    best = train.train(city.workspace, FIRST)
    city.label(FIRST, 3)
    assert train.train(city.workspace, FIRST) is None
    assert (current(city), train.plan(city.workspace, FIRST)) == (best, None)
    assert (
        city.status().runs[-1].summary
        == f"Kept model {best}: its spans F1 is 5 on dev, and the new one's is 3."
    )


def test_steps_share_only_the_store_and_a_finished_one_is_not_redone(anywhere):
    city, calls = City(new_workspace(anywhere)), []
    city.equip(FIRST)
    city.label(FIRST, 2)

    def counted(step):
        return Step(step.name, lambda *arguments: (calls.append(step.name), step.write(*arguments))[1])

    track = replace(FIRST, model=replace(FIRST.model, steps=tuple(map(counted, FIRST.model.steps))))
    run = train.plan(city.workspace, track)
    with pytest.raises(DlocrlError, match="no first yet"):
        train.run_step(city.workspace, track, run, "second")
    train.run_step(city.workspace, track, run, "first")
    assert train.train(city.workspace, track) == current(city)
    assert calls == ["first", "second"]
    assert list_files(city.lake.work / "training") == {}
    assert city.lake.registry.shelf("catalog").pins == []


def test_a_run_keeps_its_names_however_many_are_built_meanwhile(city):
    city.equip(FIRST)
    run = train.plan(city.workspace, FIRST, force=True)
    for _ in range(4):
        city.build(FIRST, force=True)
    for step in FIRST.model.steps:
        train.run_step(city.workspace, FIRST, run, step.name)
    train.promote(city.workspace, FIRST, run)
    assert FIRST.card(city.workspace)["catalog_version"] == run.partition("-")[0]


def test_training_needs_names_unless_the_track_is_optional(city):
    with pytest.raises(DlocrlError, match="dlocrl catalog"):
        train.train(city.workspace, FIRST)
    assert train.train(city.workspace, SECOND) is None


@pytest.mark.parametrize("request_", [{"tweets": ["901"]}, {"authors": ["801"]}], ids=["tweet", "author"])
def test_a_model_that_learnt_a_forgotten_label_is_replaced_at_once_by_a_worse_one(city, request_):
    city.equip(FIRST)
    city.label(FIRST, 3)
    train.train(city.workspace, FIRST)
    city.forget(["1"], ["2"])
    assert not train.has_overdue_model(city.workspace, city.tracks)
    city.forget(**request_)
    assert train.has_overdue_model(city.workspace, city.tracks)
    new = train.train(city.workspace, FIRST)
    assert (
        city.status().tracks["first"].model.kept == [new]
        and len(list((city.lake.registry.root / "model").iterdir())) == 1
    )
    assert not train.is_due(city.workspace, FIRST)


def test_a_model_that_read_a_deleted_tweet_is_replaced_within_the_month(city, monkeypatch):
    city.drop("a.jsonl", [post(1), post(2)])
    old = city.equip(FIRST)
    monkeypatch.setattr(examples, "LONGEST_WAIT", timedelta(0))
    city.forget(["3"])
    assert not train.is_due(city.workspace, FIRST)
    city.forget(["1"])
    with monkeypatch.context() as patch:
        patch.setattr(examples, "LONGEST_WAIT", timedelta(days=27))
        assert not train.is_due(city.workspace, FIRST)
    assert train.train(city.workspace, FIRST) not in (None, old)
    assert not train.is_due(city.workspace, FIRST)


def test_a_built_in_model_serves_until_it_is_beaten_and_after_a_rollback(city, built_in):
    city = City(city.workspace, (built_in, SECOND))
    assert city.equip(built_in) is None
    city.drop("a.jsonl", [post(1, text="at Elm")])
    city.annotate()
    assert city.ask("SELECT model_version FROM mentions") == [("base-1",)]
    city.label(built_in, 3)
    assert train.train(city.workspace, built_in) == current(city, built_in) != "base-1"
    assert city.rollback("model") == "base-1" == current(city, built_in)
    assert not train.is_due(city.workspace, built_in)


def test_a_model_whose_labels_are_forgotten_and_removed_gives_way_to_the_built_in_one(city, built_in):
    city.equip(built_in)
    city.label(built_in, 3)
    train.train(city.workspace, built_in)
    city.forget(["900"])
    city.workspace.inbox_files("labels")[0].unlink()
    assert train.has_overdue_model(city.workspace, [built_in])
    train.train(city.workspace, built_in)
    assert (current(city, built_in), list_files(city.lake.registry.root / "model")) == ("base-1", {})
