"""The report of a real workspace, and what it says of accuracy."""

import json

import pytest
from playwright.sync_api import expect

from dlocrl.api import connect
from dlocrl.cli import main
from dlocrl.labelling.measure import Estimate, Measured
from dlocrl.report import write_report
from dlocrl.report.accuracy import accuracy
from dlocrl.stages.forget import forget

SCORES = {"end_to_end": {"precision": 80.0, "recall": 55.0, "f1": 65.2, "gold": 200}}


def test_the_sample(new_page, annotated_workspace):
    with connect(annotated_workspace) as connection:
        [(name, authors)] = connection.sql("SELECT name, author_count FROM top_venues LIMIT 1").fetchall()
    page = new_page()
    page.goto(write_report(annotated_workspace).as_uri())
    expect(page.locator("header")).to_contain_text("Synthetic sample")
    expect(page.locator("#places bdi").first).to_have_text(name)
    expect(page.locator("#places .figure").first).to_have_text(str(authors))
    expect(page.locator("#unusual")).to_contain_text("National Stadium")
    expect(page.locator("#checks")).to_contain_text("such checks passed")


def test_an_empty_workspace(new_page, sample_workspace):
    page = new_page()
    page.goto(write_report(sample_workspace).as_uri())
    page.wait_for_selector("body.drawn")
    expect(page.locator("main")).to_contain_text("No place has been found yet")
    expect(page.locator("main")).to_contain_text("week-1.jsonl.gz")


def test_a_deletion_removes_the_report(annotated_workspace):
    with connect(annotated_workspace) as connection:
        [(tweet_id,)] = connection.sql("SELECT min(tweet_id) FROM original_mentions").fetchall()
    path = write_report(annotated_workspace)
    forget(annotated_workspace, [tweet_id])
    assert not path.exists()


def test_the_report_keeps_up_or_is_called_stale(annotated_workspace, capsys):
    city = annotated_workspace

    def run(*words, code=0):
        assert main(["-w", str(city.root), *words]) == code
        return capsys.readouterr().out

    assert "unmeasured" in run("status")
    run("report")
    assert "out of date" not in run("status")
    before = city.report.read_bytes()
    (city.root / "overrides.csv").write_text("action,place,name\nrename,national stadium,The Dome\n")
    assert "catalogue lacks the latest changes" in run("status")
    run("backfill", "--stale")
    assert "The Dome" in run("sql", "FROM top_venues LIMIT 1")
    assert "Nothing is pending" in run("status")
    assert city.report.read_bytes() != before

    (city.inbox("tweets") / "more.jsonl").write_text('{"id": "5", "text": "at the Merlion"}')
    run("annotate")
    assert "out of date" in run("status")
    assert json.loads(run("status", "--json"))["is_report_stale"]


def test_the_options(annotated_workspace, capsys):
    def report(*words):
        return main(["-w", str(annotated_workspace.root), "report", *words])

    assert report("2024-03-20", "2024-03-22", "--no-posts", "--min-confidence", "0.75") == 0
    page = (annotated_workspace.root / "report-no-posts.html").read_text(encoding="utf-8")
    for words in ("from 2024-03-20 to 2024-03-22", "75% likely", "holds no post"):
        assert words in page
    assert not annotated_workspace.report.exists()
    assert report("2024-03-22", "2024-03-20") == 1
    assert "is before" in capsys.readouterr().err


def test_a_review_file_broken_by_hand_is_named_and_stops_nothing(annotated_workspace, capsys):
    (annotated_workspace.inbox("labels") / "test-review.jsonl").write_text('{"id": "1", "text": "cut')
    assert main(["-w", str(annotated_workspace.root), "status"]) == 0
    for shown in (capsys.readouterr().out, write_report(annotated_workspace).read_text()):
        assert "test-review.jsonl, line 1" in shown and "Accuracy in this city is unmeasured" in shown


@pytest.mark.parametrize(
    ("metrics", "first", "more"),
    [
        ({}, "Accuracy in this city is unmeasured.", "in Elm, 80% of its links were right and it linked 55%"),
        (
            {"dev": SCORES},
            "About 1 link in 5 is wrong, from 138 checked.",
            "also chose the model",
        ),
        (
            {"dev": {}, "test": SCORES},
            "About 1 link in 5 is wrong, from 138 checked.",
            "no part",
        ),
    ],
)
def test_accuracy_without_a_review(metrics, first, more):
    sentences = accuracy(metrics, None, {"Elm": SCORES})
    assert sentences[0] == first
    assert more in " ".join(sentences)


def test_a_review_comes_first_once_it_has_enough_links():
    def said(links):
        measured = Measured(70, links, Estimate(0.6, 0.45, 0.74), Estimate(0.5, 0.3, 0.7), ["Amy"])
        return " ".join(accuracy({"test": SCORES}, measured, {}))

    assert "from 138 checked" in said(19)
    for words in (
        "About 4 links in 10 are wrong, from 40 checked",
        "60% (45% to 74%)",
        "Amy checked 70 posts",
    ):
        assert words in said(40)
