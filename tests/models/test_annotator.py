import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dlocrl_models.batches import in_threads
from dlocrl_models.calibration import Logistic, expected_calibration_error, log_odds
from dlocrl_models.places.annotator import Annotator
from dlocrl_models.places.overrides import Overrides

PROBABILITIES = ["confidence", "link_confidence"]


@pytest.fixture(scope="module")
def tweets(labelled):
    return pa.table({name: [getattr(tweet, name) for tweet in labelled] for name in ("text", "lat", "lon")})


@pytest.fixture(scope="module")
def pois(annotator):
    return annotator.gazetteer.pois.to_pylist()


@pytest.fixture(scope="module")
def branches(pois):
    return [poi for poi in pois if poi["chain"] == "Starbucks"]


@pytest.fixture(scope="module")
def zoo(pois):
    return next(poi for poi in pois if poi["name"] == "Singapore Zoo")


def links(annotator, table):
    return [(m["mention"], m["link_status"], m["poi_id"]) for m in annotator.annotate(table).to_pylist()]


@pytest.mark.parametrize(("size", "workers"), [(7, 1), (64, 3)])
def test_batches_order_and_workers_change_nothing(annotator, tweets, size, workers):
    whole, order = annotator.annotate(tweets), np.random.default_rng(size).permutation(len(tweets))
    batches = [tweets.take(order[at : at + size]) for at in range(0, len(order), size)]
    parts = [
        found.set_column(0, "row", pa.array(order[size * number + found["row"].to_numpy()], pa.int32()))
        for number, (_, found) in enumerate(in_threads(annotator.annotate, batches, workers))
    ]
    again = pa.concat_tables(parts).sort_by([("row", "ascending"), ("char_start", "ascending")])
    assert len(whole) > 300
    assert again.drop([*PROBABILITIES, "candidates"]).equals(whole.drop([*PROBABILITIES, "candidates"]))
    for name in PROBABILITIES:
        np.testing.assert_allclose(again[name].to_numpy(), whole[name].to_numpy(), atol=1e-4)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(
        st.lists(
            st.sampled_from([" at Singapore Zoo ", " #Sentosa ", "🍜"]) | st.text(max_size=5), max_size=5
        )
    )
)
def test_every_span_slices_back_to_its_mention(annotator, as_table, parts):
    texts = ["".join(part) for part in parts]
    for found in annotator.annotate(as_table(*texts)).to_pylist():
        assert texts[found["row"]][found["char_start"] : found["char_end"]] == found["mention"]
        assert (
            (found["poi_id"] is None)
            == (found["link_confidence"] is None)
            == (found["link_status"] != "linked")
        )
        assert sum(candidate["probability"] for candidate in found["candidates"]) <= 1.001


def test_a_mention_keeps_its_closing_bracket(folders, as_table, zoo):
    annotator = Annotator.load(*folders, Overrides(pinned={"Animal Park (AP)": zoo["poi_id"]}))
    [found] = annotator.annotate(as_table("at Animal Park (AP))")).to_pylist()
    assert (found["mention"], found["char_end"]) == ("Animal Park (AP)", 19)


def test_repeated_and_missing_texts(annotator, as_table):
    text = "Spent the day at Singapore Zoo"
    assert annotator.annotate(as_table(text, None, "", text))["row"].to_pylist() == [0, 3]
    assert annotator.annotate(as_table()).schema == annotator.annotate(as_table(text)).schema


def test_a_long_post_keeps_every_mention(annotator, as_table):
    assert len(annotator.annotate(as_table("lunch at Singapore Zoo. " * 150))) == 150


def test_a_chain_is_ambiguous_until_a_geotag_picks_a_branch(annotator, as_table, branches):
    text, branch = "Grabbing a coffee at Starbucks with my sister", branches[-1]
    [alone] = annotator.annotate(as_table(text)).to_pylist()
    assert (alone["link_status"], alone["chain"], alone["poi_id"]) == ("ambiguous", "Starbucks", None)
    there = as_table(text, lat=branch["lat"] + 0.0004, lon=branch["lon"])
    assert links(annotator, there) == [("Starbucks", "linked", branch["poi_id"])]


def test_overrides(folders, as_table, zoo, branches):
    first, second = (branch["poi_id"] for branch in branches[:2])
    overrides = Overrides(
        aliases={"monkey land": [zoo["poi_id"]]},
        blocked={"SENTOSA"},
        pinned={"my usual": first, "MoMA": first},
        merged={second: first},
    )
    annotator = Annotator.load(*folders, overrides)
    assert ("mom a", "linked", first) not in links(annotator, as_table("got my mom a gift"))
    assert ("#MonkeyLand", "linked", zoo["poi_id"]) in links(annotator, as_table("I miss #MonkeyLand"))
    assert ("my usual", "linked", first) in links(annotator, as_table("off to my usual"))
    for each, is_found in ((Annotator.load(*folders), True), (annotator, False)):
        assert ("Sentosa" in each.annotate(as_table("I am at Sentosa"))["mention"].to_pylist()) == is_found
    there = as_table("Coffee at Starbucks", lat=branches[1]["lat"], lon=branches[1]["lon"])
    assert links(annotator, there) == [("Starbucks", "linked", first)]


def test_calibration_mends_overconfidence():
    rng = np.random.default_rng(0)
    odds = rng.normal(1, 2, 4000)
    is_right, claimed = rng.random(4000) < Logistic()(odds), Logistic()(3 * odds)
    mended = Logistic().fitted(log_odds(claimed[:2000]), is_right[:2000])(log_odds(claimed[2000:]))
    assert expected_calibration_error(claimed, is_right) > 0.08
    assert expected_calibration_error(mended, is_right[2000:]) < 0.03
