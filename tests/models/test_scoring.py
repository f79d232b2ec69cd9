import pytest

from dlocrl_models.labels import LabelledTweet, Mention, Venue
from dlocrl_models.scoring import Prediction, is_right_link, score_links, score_recognition

ZOO = Venue("The Singapore Zoo (Mandai)", 1.4043, 103.793)


@pytest.mark.parametrize(
    ("name", "north", "kind", "is_right"),
    [
        ("@singaporezoo", 0.001, "venue", True),
        ("Singapore Zoo", 0.003, "venue", False),
        ("Singapore Zoo", 0.003, "area", True),
        ("Singapore Zoological Gardens", 0.0001, "venue", True),
        ("Singapore Zoological Gardens", 0.001, "venue", False),
        ("Night Safari", 0, "venue", False),
    ],
)
def test_a_link_is_the_same_name_nearby_or_a_like_name_on_the_spot(name, north, kind, is_right):
    link = Prediction(0, 0, 3, "p1", name, ZOO.lat + north, ZOO.lon)
    assert is_right_link(link, Mention(0, 3, kind, venues=(ZOO,))) == is_right


def test_scores():
    mentions = (Mention(4, 7, poi_id="p1"), Mention(12, 22, "street"), Mention(24, 28, poi_id="p2"))
    tweets = [LabelledTweet("1", "the Zoo via Mandai Ave, #ION now", mentions)]
    predictions = [
        Prediction(0, 0, 7, "p1", "Zoo"),
        Prediction(0, 12, 23, "p9", "Mandai"),
        Prediction(0, 29, 32, "p3", "Now"),
    ]
    assert score_recognition(tweets, predictions) == {
        "precision": 66.7,
        "recall": 66.7,
        "f1": 66.7,
        "gold": 3,
    }
    assert score_links(tweets, predictions) == {"precision": 50.0, "recall": 50.0, "f1": 50.0, "gold": 2}
