"""Of two runs that redo one day, the one planned later wins, whichever ends first."""

from datetime import date

import pytest

from dlocrl.annotation import annotate, backfill, finish, ingest, plan
from dlocrl.store.rollback import rollback

DAY = date(2024, 3, 5)

pytestmark = pytest.mark.parametrize(
    ("layer", "models", "what"),
    [("mentions", "models", "model"), ("entities", "entity_models", "entity-model")],
)


def made_by(layer):
    return f"""SELECT DISTINCT day(created_at), tweet_id = '1', model_version FROM {layer}
        WHERE day(created_at) IN (5, 6) ORDER BY ALL"""


def test_a_slow_backfill_leaves_what_a_later_run_made(
    entity_workspace, promote, drop, ask, layer, models, what
):
    workspace, old = entity_workspace, getattr(entity_workspace, models).current()
    drop(workspace, "late.jsonl", ["saw Dexter Quek at Merlion Park and froze"], day="2024-03-06")
    ingest(workspace)
    middle = promote(workspace, models)
    slow = plan(workspace, DAY, date(2024, 3, 6), layer=layer)
    new = promote(workspace, models)
    backfill(workspace, DAY, DAY)
    annotate(workspace)
    assert ask(workspace, made_by(layer)) == [(5, False, new), (6, False, old), (6, True, new)]
    assert finish(workspace, slow, layer=layer).partitions == 1
    assert ask(workspace, made_by(layer)) == [(5, False, new), (6, False, middle), (6, True, new)]


def test_a_run_after_a_rollback_wins(entity_workspace, promote, ask, layer, models, what):
    workspace = entity_workspace
    promote(workspace, models)
    backfill(workspace, DAY, DAY)
    slow = plan(workspace, DAY, DAY, layer=layer)
    old = rollback(workspace, what)
    backfill(workspace, stale=True)
    finish(workspace, slow, layer=layer)
    assert ask(workspace, made_by(layer)) == [(5, False, old), (6, False, old)]
