import os
import shutil
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect, sync_playwright

from dlocrl.report import findings, write_report
from dlocrl.report.extent import Extent
from dlocrl.report.figures import timeline
from dlocrl.sample import SAMPLE_MARKER
from dlocrl.store.database import connect
from dlocrl.store.forget import forget

MARKUP = '</script><a href="data:,x">b</a><img src=x onerror=alert(1)> &amp; %{x} {{ 7*7 }}'


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        assert not os.environ.get("CI"), "CI must install chromium"
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser):
    """Opens a workspace's report, and afterwards checks that it raised and requested nothing."""
    page, faults = browser.new_page(offline=True, viewport={"width": 1280, "height": 900}), []
    page.set_default_timeout(90_000)
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))

    def show(workspace):
        page.goto(write_report(workspace).as_uri())
        page.wait_for_selector("body.drawn")
        return page

    yield show
    page.close()
    assert faults == []


def rewrite(workspace, pattern, **changes):
    """Sets whole columns of the store's files to a constant, or to a function of each value."""
    for path in workspace.store.glob(f"{pattern}.parquet"):
        table = pq.read_table(path)
        for name, change in changes.items():
            values = [change(value) if callable(change) else change for value in table[name].to_pylist()]
            field = table.field(name)
            table = table.set_column(table.column_names.index(name), field, pa.array(values, field.type))
        with pq.ParquetWriter(path.with_suffix(".new"), table.schema) as writer:
            writer.write_table(table)
            writer.add_key_value_metadata(pq.read_metadata(path).metadata)
        path.with_suffix(".new").replace(path)


def test_the_sample(show, annotated_workspace):
    with connect(annotated_workspace) as connection:
        venues = connection.sql("SELECT name, author_count, lat FROM top_venues").fetchall()
    name, authors, lat = venues[0]
    page = show(annotated_workspace)

    expect(page.locator("header")).to_contain_text("Synthetic sample")
    expect(page.locator("section", has_text="Model scores")).to_contain_text("say nothing about real tweets")
    expect(page.locator("section", has_text="Data checks")).to_contain_text("passed")
    expect(page.locator("section", has_text="Sudden spikes")).to_contain_text("National Stadium")
    expect(page.locator(".ranking tr").first.locator(".number")).to_have_text(str(authors))
    assert page.locator("#map .scatterlayer .trace:not(:first-child) .point").count() == len(venues)
    assert page.locator("#days .bars .point").count() == 21
    assert page.locator("#venue-days .hm image").count() == 1
    assert page.locator("mark").all_inner_texts() == page.locator(".tweet bdi").all_inner_texts() != []

    expect(page.locator("#scale")).to_contain_text("km")
    page.get_by_role("button", name=name, exact=True).click()
    expect(page.locator("#scale")).to_contain_text(" m")
    assert sum(page.evaluate("map.layout.yaxis.range")) / 2 == pytest.approx(lat)

    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 390")


def test_an_empty_workspace(show, sample_workspace):
    page = show(sample_workspace)
    expect(page.locator("main")).to_contain_text("No place has been found yet")
    expect(page.locator("main")).to_contain_text("week-1.jsonl.gz")


def test_text_stays_text(show, annotated_workspace):
    rewrite(annotated_workspace, "catalog/current/pois", name=MARKUP, category=MARKUP)
    rewrite(annotated_workspace, "mentions/*", poi_name=MARKUP, category=MARKUP, chain=MARKUP)
    rewrite(annotated_workspace, "tweets/*", text=lambda text: text + MARKUP)
    page = show(annotated_workspace)
    page.evaluate("Plotly.Fx.hover(map, [{curveNumber: 2, pointNumber: 0}])")
    for place in ("blockquote", ".ranking button", ".tweet b"):
        expect(page.locator(place).first).to_contain_text(MARKUP)
    for place in (".hovertext", ".annotation-text", "#venue-days .ytick text"):
        expect(page.locator(place).first).to_contain_text(MARKUP[:25])
    assert page.locator("main a[*|href], main img").count() == 0


def test_tweets_with_no_time_or_author_at_venues_with_no_point(show, annotated_workspace):
    rewrite(annotated_workspace, "catalog/current/pois", lat=None, lon=None, category=None)
    for table in ("tweets", "mentions"):
        rewrite(annotated_workspace, f"{table}/*", created_at=None, author_id=None)
    page = show(annotated_workspace)
    for text in ("no author id", "No linked venue has a point", "National Stadium", "Example tweets"):
        expect(page.locator("main")).to_contain_text(text)


def test_weak_scores_are_called_so(trained_workspace):
    (trained_workspace.root / SAMPLE_MARKER).unlink()
    assert "weak labels" not in write_report(trained_workspace).read_text(encoding="utf-8")
    card = trained_workspace.models.link / "model.json"
    card.write_text(card.read_text().replace('"label_source": "labels"', '"label_source": "weak"'))
    assert "weak labels" in write_report(trained_workspace).read_text(encoding="utf-8")


def test_a_deletion_reaches_the_report(annotated_workspace):
    quoted = findings.gather(annotated_workspace).examples[0]["text"]
    with connect(annotated_workspace) as connection:
        tweet_ids = connection.execute("SELECT tweet_id FROM tweets WHERE text = ?", [quoted]).fetchall()
    path = write_report(annotated_workspace)
    forget(annotated_workspace, [tweet_id for (tweet_id,) in tweet_ids])
    assert not path.exists()
    assert quoted not in [example["text"] for example in findings.gather(annotated_workspace).examples]


@pytest.mark.parametrize(("limit", "value", "days"), [("MAX_DAYS", 5, 5), ("MAX_TWEETS", 1, 1)])
def test_a_large_store_is_cut_to_its_newest_days(annotated_original, monkeypatch, limit, value, days):
    whole = findings.gather(annotated_original)
    monkeypatch.setattr(findings, limit, value)
    part = findings.gather(annotated_original)
    assert whole.first_day is None
    assert part.days == whole.days[-days:]
    assert part.totals["mention_count"] == sum(day["mention_count"] for day in part.days)


def test_a_venue_in_another_city_does_not_shrink_the_map():
    extent = Extent.around([(1.3 + step / 1000, 103.8) for step in range(40)] + [(51.5, -0.1)])
    assert extent.holds(1.32, 103.8)
    assert extent.north < 1.4


def test_only_long_gaps_are_shortened():
    days = [date(1970, 1, 1), date(2024, 3, 1), date(2024, 3, 3)]
    assert timeline(days) == [days[0], None, None, None, days[1], date(2024, 3, 2), days[2]]
