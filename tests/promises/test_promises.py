"""The promises of docs/promises.md, with the real models and on real processes: on a folder and on S3."""

import resource
import subprocess
import sys
import time
from datetime import date
from pathlib import Path

import duckdb
import pytest

from dlocrl.lake.locations import write_file
from dlocrl.stages.annotate import Days, annotate
from dlocrl.stages.build import build
from dlocrl.stages.ingest import ingest
from dlocrl.stages.status import status
from dlocrl.stages.tracks import PLACES
from support import ask, copy_workspace, drop, holders, post, republish

KILLS = Path(__file__).parents[2] / "benchmarks" / "kills.py"
MENTIONS = "SELECT * EXCLUDE (model_version) FROM mentions ORDER BY ALL"
SPANS = "SELECT tweet_id, char_start, char_end, poi_id FROM mentions ORDER BY ALL"
DAY = "2024-03-05"


@pytest.fixture
def waiting(trained_original, anywhere):
    return copy_workspace(trained_original, anywhere)


@pytest.fixture
def workspace(annotated_original, anywhere):
    return copy_workspace(annotated_original, anywhere)


@pytest.fixture(scope="module")
def linking_text(annotated_original):
    query = """SELECT text FROM tweets JOIN mentions USING (tweet_id)
        WHERE tweets.lat IS NULL AND NOT tweets.is_retweet ORDER BY link_confidence DESC, text LIMIT 1"""
    return ask(annotated_original, query)[0][0]


@pytest.fixture
def start():
    started = []

    def popen(workspace, *arguments, **options):
        command = [sys.executable, "-m", "dlocrl", "-w", str(workspace.root), *arguments]
        started.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options))
        return started[-1]

    yield popen
    for process in started:
        process.kill()
        process.wait()


def ended(process):
    messages = process.communicate()[1]
    assert "Traceback" not in messages
    return process.returncode, messages


# Waiting for that fixture spares this test from compiling the same code beside it.
@pytest.mark.usefixtures("annotated_original")
def test_kills_lose_and_double_nothing(trained_original, anywhere):
    options = ["--kills", "4", "--workspace", trained_original.root, "--under", str(anywhere)]
    result = subprocess.run([sys.executable, KILLS, *options], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count('"whole"') == 4


def test_a_failed_write_loses_nothing(workspace, start, annotated_original, linking_text):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))

    drop(workspace, "late.jsonl", [post(1, DAY, text=linking_text)])
    code, messages = ended(start(workspace, "annotate", preexec_fn=fill_disk))
    assert code and "too large" in messages
    assert ask(workspace, MENTIONS) == ask(annotated_original, MENTIONS)
    assert annotate(workspace).tweets == 1
    assert ask(workspace, "SELECT stored, refusal FROM dumps WHERE dump = 'late.jsonl'") == [(1, None)]
    assert list(workspace.lake.local.glob("scratch/[!.]*")) == []


def test_with_nothing_new_nothing_changes_and_no_slow_library_loads(workspace):
    lake = workspace.lake
    tables = (*lake.posts, lake.dumps, lake.rejects, lake.registry.table)
    before = [table.snapshot().version for table in tables]
    script = (
        "import sys, dlocrl.cli; assert not dlocrl.cli.main(sys.argv[1:]);"
        "print({'torch', 'pandas', 'great_expectations', 'numba'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, "-w", str(workspace.root), "annotate"]
    assert subprocess.check_output(command, text=True) == "set()\n"
    assert [table.snapshot().version for table in tables] == before


def test_racing_runs_show_an_analyst_only_whole_days(waiting, start, annotated_original):
    query = """SELECT epoch(created_at)::BIGINT // 86400, count(*), count(DISTINCT model_version)
        FROM mentions GROUP BY 1"""
    whole_days, is_local = set(ask(annotated_original, query)), isinstance(waiting.root, Path)
    with duckdb.connect(waiting.database, read_only=True) if is_local else waiting.connect() as analyst:
        runs = [start(waiting, "annotate"), start(waiting, "backfill", "2024-03-04", "2024-03-24")]
        build(waiting, PLACES, force=True)
        republish(waiting, PLACES)
        while any(run.poll() is None for run in runs):
            assert set(analyst.execute(query).fetchall()) <= whole_days
            time.sleep(0.05)
        assert [ended(run)[0] for run in runs] == [0, 0]
        assert analyst.execute(SPANS).fetchall() == ask(annotated_original, SPANS)
    assert ask(waiting, "SELECT sum(duplicates) FROM dumps") == [(0,)]


def test_a_collapsed_day_and_a_refused_file_fail_the_run(workspace, start):
    drop(workspace, "collapsed.jsonl", [post(n, "2024-03-25", text="so tired today") for n in range(1, 501)])
    drop(workspace, "small.jsonl", [post(n, "2024-03-26", text="so tired today") for n in range(1000, 1020)])
    write_file(workspace.inbox("tweets") / "picture.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    code, messages = ended(start(workspace, "annotate"))
    assert code and "picture.png" in messages
    assert "2024-03-25 failed the drift suite" in messages
    assert "--accept-drift" in messages and "Accept drift" in messages
    assert status(workspace).pending_days == ["2024-03-25"]
    assert annotate(workspace, accept_drift=True).tweets == 500
    assert annotate(workspace, Days(date(2024, 3, 25), date(2024, 3, 25))).tweets == 500


def test_what_is_forgotten_is_gone_from_every_file_and_stays_gone(workspace, start, linking_text):
    author, secret = "424242424242", "my-zzyzx-secret"
    [(place, *point)] = ask(workspace, "SELECT name, lat, lon FROM pois ORDER BY visit_count DESC LIMIT 1")
    checkin = post(50, DAY, author, f"{secret} (@ {place}) http://4sq.com/a", point)
    tweet = post(1, DAY, author, f"{linking_text} {secret}", point)
    drop(workspace, "mine.jsonl", [checkin], "checkins")
    drop(workspace, "mine.jsonl", [tweet, {"text": secret, "user": {"id_str": author}}])
    build(workspace, PLACES)
    build(workspace, PLACES, force=True)
    annotate(workspace)
    write_file(workspace.report, secret.encode())
    held = " ".join(holders(workspace, secret))
    assert "poi_tips.parquet" in held and f"tweets/{DAY}" in held

    assert ended(start(workspace, "forget", "--author", author))[0] == 0
    assert holders(workspace, secret) == holders(workspace, author) == []
    drop(workspace, "again.jsonl", [tweet])
    build(workspace, PLACES, force=True)
    annotate(workspace, Days(date(2024, 3, 5), date(2024, 3, 5)))
    assert holders(workspace, secret) == holders(workspace, author) == []


def test_a_scrubbed_tweet_is_linked_again_without_its_point(workspace, linking_text):
    drop(
        workspace,
        "a.jsonl",
        [post(1, DAY, text=linking_text, point=[1.3, 103.8]), post(2, DAY, text=linking_text)],
    )
    annotate(workspace)
    drop(workspace, "c.jsonl", [{"scrub_geo": {"user_id_str": "7", "up_to_status_id_str": "1"}}])
    ingest(workspace)
    assert ask(workspace, "SELECT lat FROM tweets WHERE tweet_id = '1'") == [(None,)]
    assert ask(workspace, "FROM mentions WHERE tweet_id = '1'") == []
    assert annotate(workspace).tweets == 1
    links = "SELECT poi_id, round(link_confidence, 2) FROM mentions WHERE tweet_id = ? ORDER BY char_start"
    assert ask(workspace, links, "1") == ask(workspace, links, "2") != []


def test_a_rollback_outlasts_the_next_scheduled_build(waiting, start):
    first, query = PLACES.current(waiting).reference, "FROM pois WHERE name = 'Ninth Life Tea Room'"
    drop(waiting, "more.csv", ["id,name", "x1,Ninth Life Tea Room"], "venues")
    build(waiting, PLACES)
    assert ask(waiting, query)
    assert ended(start(waiting, "rollback", "catalog"))[0] == 0
    assert build(waiting, PLACES).version == first
    assert not ask(waiting, query)
