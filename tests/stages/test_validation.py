import os
import subprocess
import sys

import pyarrow as pa
import pytest

from dlocrl.resources import resource_dir
from dlocrl.schema.store import MENTIONS
from dlocrl.stages.annotate.link_rates import Counts, collapsed_days, neighbours
from dlocrl.validation import CheckFailedError, check_catalog_size, gate
from dlocrl.validation.gate import failures
from dlocrl.validation.suites import suite_files

GOOD = {
    **{"is_retweet": False, "char_start": 0, "char_end": 4, "mention": "Park", "confidence": 0.9},
    **{"link_status": "nil", "catalog_version": "c", "model_version": "m"},
}


def test_the_committed_suites_match_the_declarations():
    committed = {path.name: path.read_text() for path in resource_dir("expectations").glob("*.json")}
    assert committed == suite_files(), "Run `python -m dlocrl.validation.suites`."


def test_a_failure_names_its_check_and_only_its_partition():
    changes = {
        "good": [{}],
        "confidence is at least 0 and at most 1": [{"confidence": 1.5}],
        "poi_id is null unless linked": [{"poi_id": "p1"}],
        "tweet_id with char_start is unique": [{}, {}],
    }
    parts = {
        name: pa.Table.from_pylist([GOOD | {"tweet_id": name} | row for row in rows], MENTIONS.arrow)
        for name, rows in changes.items()
    }
    results = []
    found = failures(results, MENTIONS, parts)
    assert list(found) == list(changes)[1:]
    assert all(f"suite: {name} (expect_" in message for name, message in found.items())
    assert [(result.name, len(result.failed)) for result in results] == [("mentions", 3)]


def test_the_checker_s_process_is_replaced_if_it_dies(monkeypatch):
    monkeypatch.delitem(sys.modules, "great_expectations", raising=False)
    gate._process.cache_clear()
    rows = pa.Table.from_pylist([GOOD | {"tweet_id": "1", "confidence": 1.5}], MENTIONS.arrow)
    gate._process(os.getpid()).kill()
    with pytest.raises(OSError, match="Great Expectations stopped"):
        gate.failed_checks(MENTIONS, rows)
    [failed] = gate.failed_checks(MENTIONS, rows)
    assert failed.startswith("confidence is at least 0 and at most 1")
    assert "great_expectations" not in sys.modules


def test_a_program_that_forks_keeps_its_checker_and_ends():
    script = """
import os, pathlib, sys
from dlocrl.validation import gate
sys.path.append(pathlib.Path("helpers"))
gate.start_checker()
if not (child := os.fork()):
    sys.exit()
os.waitpid(child, 0)
assert gate._process(os.getpid()).poll() is None
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_only_a_sharply_smaller_catalogue_fails():
    for places, before in ((900, 1000), (5000, 1000), (3, 6)):
        check_catalog_size([], places, before)
    with pytest.raises(CheckFailedError, match=r"1,000 places to 500.*--accept-drift"):
        check_catalog_size([], 500, 1000)


def days(counts):
    names = {day: f"2024-05-{day:02}" if day else "undated-000001" for day in counts}
    return {names[day]: Counts(n, linked) for day, (n, linked) in counts.items()}


USUAL = dict.fromkeys(range(1, 8), (1000, 200))


@pytest.mark.parametrize(
    ("published", "proposed", "collapsed"),
    [
        pytest.param(USUAL, {8: (1000, 3)}, [8], id="collapse"),
        pytest.param(USUAL, {8: (80, 0), 9: (100, 0)}, [], id="small days"),
        pytest.param(USUAL, {8: (200, 0)}, [8], id="a modest day with no link"),
        pytest.param(USUAL, {8: (1000, 60)}, [], id="quiet day"),
        pytest.param(USUAL | {7: (9000, 8000)}, {8: (1000, 100)}, [], id="day after a spike"),
        pytest.param(USUAL | {8: (1000, 3)}, {9: (1000, 3)}, [], id="change already accepted"),
        pytest.param(USUAL, dict.fromkeys(USUAL, (1000, 0)), list(USUAL), id="backfill with a broken model"),
        pytest.param({}, USUAL | {8: (1000, 0), 9: (1000, 0)}, [8, 9], id="first run"),
        pytest.param({}, {1: (1000, 0)}, [], id="nothing to compare with"),
        pytest.param(USUAL, {0: (9000, 0)}, [], id="undated"),
    ],
)
def test_link_rates(published, proposed, collapsed):
    found = collapsed_days([], days(published), days(proposed))
    assert [int(name[-2:]) for name in found] == collapsed


def test_the_neighbours_are_all_that_a_day_is_compared_with():
    published = days({day: (1000, 200 if 9 < day < 22 else day) for day in range(1, 32) if day != 16})
    for proposed in (days({day: (1000, 3)}) for day in (1, 16, 31)):
        near = {day: published[day] for day in neighbours(list(published), proposed)}
        assert collapsed_days([], near, proposed) == collapsed_days([], published, proposed)
