"""Labelled mentions with their candidates, ready to train on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from dlocrl_models.arrays import Array
from dlocrl_models.geo import moved
from dlocrl_models.labels import LabelledTweet, Mention, is_linkable
from dlocrl_models.places.gazetteer.tables import Gazetteer
from dlocrl_models.places.linker.candidates import Candidates, Mentions, find_candidates
from dlocrl_models.places.linker.features import Pairs, describe_pairs
from dlocrl_models.scoring import UNLINKED_KIND, Prediction, is_right_link
from dlocrl_models.text.tokens import token_ranges, tokenise
from dlocrl_models.text.vectors import WordVectors

_GEOTAG_ERROR_KM = 0.06
_KIND_DOUBT = (0.12, 0.9)


class LinkExamples(NamedTuple):
    text: Array
    candidates: Candidates
    pairs: Pairs
    is_right: Array  # (mentions, candidates)
    is_linkable: Array


def with_moved_points(tweets: Sequence[LabelledTweet], rng: np.random.Generator) -> list[LabelledTweet]:
    """The tweets with noise in their points: one that is the venue's own would give the answer away."""

    def with_moved_point(tweet: LabelledTweet) -> LabelledTweet:
        if tweet.lat is None or tweet.lon is None:
            return tweet
        lat, lon = moved(tweet.lat, tweet.lon, _GEOTAG_ERROR_KM, rng)
        return replace(tweet, lat=lat, lon=lon)

    return [with_moved_point(tweet) for tweet in tweets]


def labelled_mentions(tweets: Sequence[LabelledTweet]) -> tuple[Mentions, list[Mention]]:
    """The labelled spans that can have a link, as the linker takes them."""
    tokens = tokenise([tweet.text for tweet in tweets])
    labels = [
        (row, mention)
        for row, tweet in enumerate(tweets)
        for mention in sorted(tweet.mentions, key=lambda m: m.start)
        if tweet.has_links and mention.kind != UNLINKED_KIND
    ]
    text, start, end = (
        np.array([(row, m.start, m.end) for row, m in labels], np.int64).reshape(-1, 3).T.copy()
    )
    first, stop = token_ranges(tokens, text, start, end)
    kept = np.flatnonzero(first < stop)
    labels = [labels[i] for i in kept]
    lat, lon = np.array([(t.lat, t.lon) for t in tweets], np.float64).reshape(-1, 2)[text[kept]].T.copy()
    surface = pa.array([tweets[row].text[m.start : m.end] for row, m in labels], pa.string())
    is_area = np.array([m.kind == "area" for _, m in labels], np.float32)
    mentions = Mentions(tokens, text[kept], first[kept], stop[kept], lat, lon, surface, is_area)
    return mentions, [m for _, m in labels]


def link_examples(
    tweets: Sequence[LabelledTweet], gazetteer: Gazetteer, vectors: WordVectors, rng: np.random.Generator
) -> LinkExamples:
    mentions, labels = labelled_mentions(tweets)
    # The labels know a district from a venue better than the recogniser will.
    doubt = rng.beta(*_KIND_DOUBT, len(labels))
    mentions = mentions._replace(area_share=np.abs(mentions.area_share - doubt))
    candidates = find_candidates(mentions, gazetteer, vectors)
    pairs = describe_pairs(mentions, candidates, gazetteer, vectors)
    profiles = gazetteer.pois.select(["poi_id", "name", "lat", "lon"]).take(
        candidates.poi[candidates.poi >= 0]
    )
    is_right = np.zeros(candidates.poi.shape, bool)
    is_right[pairs.mention, pairs.place] = [
        is_right_link(Prediction(0, 0, 0, *profile.values()), labels[mention])
        for mention, profile in zip(pairs.mention.tolist(), profiles.to_pylist(), strict=True)
    ]
    return LinkExamples(
        mentions.text, candidates, pairs, is_right, np.array([is_linkable(m) for m in labels], bool)
    )
