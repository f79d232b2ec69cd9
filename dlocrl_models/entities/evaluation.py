"""Scoring an entity tagger as the W-NUT 2015 task did: exact spans, without and with their types."""

from collections.abc import Sequence, Set

import pyarrow as pa

from dlocrl_models.entities.tagger import EntityTagger
from dlocrl_models.labels import LabelledTweet
from dlocrl_models.scoring import Scores, score_sets

Typed = tuple[int, int, int, str]


def evaluate(tagger: EntityTagger, tweets: Sequence[LabelledTweet]) -> dict[str, Scores]:
    found = tagger.annotate(pa.table({"text": pa.array([tweet.text for tweet in tweets], pa.string())}))
    predicted = zip(
        *found.select(["row", "char_start", "char_end", "type"]).to_pydict().values(), strict=True
    )
    return score_typed(set(predicted), tweets)


def score_typed(predicted: Set[Typed], tweets: Sequence[LabelledTweet]) -> dict[str, Scores]:
    gold = {(row, m.start, m.end, m.kind) for row, tweet in enumerate(tweets) for m in tweet.mentions}
    by_type = {
        f"type {kind}": score_sets(
            *({span for span in spans if span[3] == kind} for spans in (predicted, gold))
        )
        for kind in sorted({span[3] for span in gold})
    }
    segmentation = score_sets(*({span[:3] for span in spans} for spans in (predicted, gold)))
    return {"segmentation": segmentation, "typed": score_sets(predicted, gold)} | by_type
