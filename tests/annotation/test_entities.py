import shutil
from datetime import date

import pyarrow as pa
import pytest

from dlocrl.annotation import annotate, annotate_item, backfill, finish, ingest, plan
from dlocrl.errors import InputAlertError
from dlocrl.store import pieces
from dlocrl.store.forget import forget
from dlocrl.store.status import status
from dlocrl.validation import CheckFailedError

DAY = date(2024, 3, 5)
TEXT = "saw Dexter Quek at Merlion Park and froze"
ROWS = "SELECT * EXCLUDE (confidence) FROM entities ORDER BY ALL"
NAMED = "SELECT tweet_id FROM entities WHERE kb_title = 'Dexter Quek' AND length(tweet_id) = 1 ORDER BY 1"


def files(workspace, table):
    return {path.stem: path.stat().st_ctime_ns for path in workspace.store.glob(f"{table}/2*")}


def test_rows_are_spans_of_their_tweets_with_the_versions_that_made_them(entity_original, ask):
    workspace = entity_original
    query = """SELECT count(*), bool_and(text[char_start + 1 : char_end] = mention)
        FROM entities JOIN tweets USING (tweet_id, created_at, author_id, is_retweet)"""
    assert ask(workspace, query) == [(len(ask(workspace, ROWS)), True)]
    types = {kind for (kind,) in ask(workspace, "SELECT type FROM entities WHERE kb_title IS NOT NULL")}
    assert types >= {"person", "sportsteam", "company", "product"}
    versions = ask(workspace, "SELECT DISTINCT knowledge_version, model_version FROM entities")
    assert versions == [(workspace.knowledge.current(), workspace.entity_models.current())]
    assert status(workspace).suites["entities"].failed == []


def test_a_rerun_changes_nothing_and_a_new_model_only_the_entities(entity_workspace, promote, ask):
    workspace = entity_workspace
    before = {table: files(workspace, table) for table in ("mentions", "entities")}
    annotate(workspace)
    assert files(workspace, "entities") == before["entities"]
    new = promote(workspace, "entity_models")
    backfill(workspace, stale=True)
    assert ask(workspace, "SELECT DISTINCT model_version FROM entities") == [(new,)]
    assert files(workspace, "mentions") == before["mentions"]


def test_days_from_before_the_entity_model_are_stale(
    annotated_workspace, entity_original, drop, ask, promote
):
    workspace = annotated_workspace
    assert ask(workspace, ROWS) == []
    for name in ("knowledge", "entity_models"):
        shutil.copytree(entity_original.store / name, workspace.store / name, symlinks=True)
    assert (len(status(workspace).stale_days), status(workspace).pending_days) == (21, [])

    drop(workspace, "late.jsonl", [TEXT])
    annotate(workspace)
    assert ask(workspace, "SELECT DISTINCT tweet_id FROM entities") == [("1",)]
    assert len(status(workspace).stale_days) == 21

    promote(workspace)
    backfill(workspace, stale=True)
    assert status(workspace).stale_days == status(workspace).pending_days == []
    assert {row for row in ask(workspace, ROWS) if row[0] != "1"} < set(ask(entity_original, ROWS))
    assert len(files(workspace, "entities")) == 21


def test_after_a_failure_the_places_are_there_and_the_next_run_catches_up(entity_workspace, drop, ask):
    workspace = entity_workspace
    weights = workspace.entity_models.link / "entities.safetensors"
    weights.rename(workspace.root / "lost")
    drop(workspace, "new.jsonl", [TEXT], day="2024-04-01")
    with pytest.raises(OSError):
        annotate(workspace)
    assert ("Merlion Park",) in ask(workspace, "SELECT poi_name FROM mentions WHERE tweet_id = '1'")
    assert status(workspace).pending_days == ["2024-04-01"]

    (workspace.root / "lost").rename(weights)
    (workspace.inbox("tweets") / "picture.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    with pytest.raises(InputAlertError):
        annotate(workspace)
    assert ask(workspace, NAMED) == [("1",)]


def test_a_day_that_fails_the_suite_stays_as_it_was(entity_workspace):
    workspace, before = entity_workspace, files(entity_workspace, "entities")
    items = plan(workspace, DAY, DAY, layer="entities")
    annotate_item(workspace, items[0])
    [path] = workspace.work.glob("runs/entities/*/*")
    rows, span = pieces.read(path)
    with workspace.scratch("test") as scratch:
        doubled = pa.concat_tables([rows, rows])
        pieces.write(workspace, pieces.Piece(str(DAY), 0, span.stop), doubled, span, scratch)
    with pytest.raises(CheckFailedError, match=r"2024-03-05 failed the entities suite.*unique"):
        finish(workspace, items, layer="entities")
    assert files(workspace, "entities") == before


def test_deletions_reach_published_and_unfinished_entities(entity_workspace, drop, ask):
    workspace = entity_workspace
    drop(workspace, "new.jsonl", [TEXT] * 3)
    annotate(workspace)
    items = plan(workspace, DAY, DAY, layer="entities")
    annotate_item(workspace, items[0])
    forget(workspace, ["1"])
    drop(workspace, "notice.jsonl", [], extra=[{"delete": {"status": {"id_str": "2", "user_id_str": "7"}}}])
    ingest(workspace)
    assert list(workspace.work.glob("runs/entities/*/*")) == []
    assert ask(workspace, NAMED) == [("3",)]
    finish(workspace, items, layer="entities")
    backfill(workspace, DAY, DAY)
    assert ask(workspace, NAMED) == [("3",)]
