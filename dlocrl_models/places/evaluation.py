"""Scoring an annotator on labelled tweets."""

from collections.abc import Sequence

import pyarrow as pa

from dlocrl_models.labels import LabelledTweet
from dlocrl_models.places.annotator import Annotator
from dlocrl_models.places.linker.examples import labelled_mentions
from dlocrl_models.scoring import (
    Prediction,
    Scores,
    counts_by_tweet,
    resampled_f1,
    score_links,
    score_recognition,
)

Metrics = dict[str, Scores]
# Dev is small, so a model that is really as good would lose half of all plain comparisons.
CLEAR_LOSS = 0.9


def annotate_labelled(annotator: Annotator, tweets: Sequence[LabelledTweet]) -> pa.Table:
    schema = pa.schema({"text": pa.string(), "lat": pa.float64(), "lon": pa.float64()})
    return annotator.annotate(
        pa.table([[getattr(t, name) for t in tweets] for name in schema.names], schema=schema)
    )


def predict(annotator: Annotator, tweets: Sequence[LabelledTweet]) -> list[Prediction]:
    return Prediction.each(annotate_labelled(annotator, tweets).to_pylist())


def link_gold_spans(annotator: Annotator, tweets: Sequence[LabelledTweet]) -> list[Prediction]:
    mentions, labels = labelled_mentions(tweets)
    links = annotator.link(mentions).to_pylist()
    return Prediction.each(
        {"row": row, "char_start": label.start, "char_end": label.end, **link}
        for row, label, link in zip(mentions.text.tolist(), labels, links, strict=True)
    )


def evaluate(annotator: Annotator, tweets: Sequence[LabelledTweet]) -> Metrics:
    """Recognition and, where links are labelled, linking on the labelled spans and both together."""
    predictions = predict(annotator, tweets)
    metrics = {"recognition": score_recognition(tweets, predictions)}
    if any(tweet.has_links for tweet in tweets):
        metrics["linking"] = score_links(tweets, link_gold_spans(annotator, tweets))
        metrics["end_to_end"] = score_links(tweets, predictions)
    return metrics


def is_clearly_worse(new: Annotator, old: Annotator, tweets: Sequence[LabelledTweet]) -> bool:
    """Whether `new` trails by more than sampling error, in recognition and end-to-end F1 together."""
    if not tweets:
        return False
    ours, theirs = (
        resampled_f1(counts_by_tweet(tweets, predict(one, tweets))).sum(axis=1) for one in (new, old)
    )
    return bool((ours < theirs).mean() >= CLEAR_LOSS)
