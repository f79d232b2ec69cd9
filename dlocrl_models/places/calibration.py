"""Making both confidences mean what they say, on labelled tweets that the models did not train on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from dlocrl_models.arrays import Array
from dlocrl_models.calibration import Logistic, log_odds
from dlocrl_models.labels import LabelledTweet
from dlocrl_models.places.annotator import Annotator
from dlocrl_models.places.evaluation import annotate_labelled
from dlocrl_models.places.linker.linker import Linker, joint_evidence
from dlocrl_models.scoring import Prediction, gold_places, judge_links, place_of
from dlocrl_models.tagger.recogniser import Recogniser

_LEAST_LINK = 0.05


class Outcomes(NamedTuple):
    """The networks' own probabilities, and which spans and links turned out right."""

    span: Array
    is_span_right: Array
    linked_span: Array
    link: Array
    is_link_right: Array


def outcomes(annotator: Annotator, tweets: Sequence[LabelledTweet]) -> Outcomes:
    recogniser, linker = annotator.recogniser, annotator.linker
    raw = Annotator(
        Recogniser(recogniser.weights, replace(recogniser.config, calibration=Logistic())),
        Linker(
            linker.weights,
            replace(
                linker.config,
                joint=Logistic((1.0, 0.0, 0.0)),
                decision=replace(linker.config.decision, threshold=_LEAST_LINK),
            ),
        ),
        annotator.vectors,
        annotator.gazetteer,
    )
    found = annotate_labelled(raw, tweets)
    predictions, gold = Prediction.each(found.to_pylist()), gold_places(tweets)
    verdicts = judge_links(tweets, predictions)
    span, both = (found[name].to_numpy() for name in ("confidence", "link_confidence"))
    linked = np.array(list(verdicts), np.int64)
    is_span_right = np.array([place_of(tweets, *p[:3]) in gold for p in predictions], bool)
    link = np.minimum(both[linked] / span[linked], 1)
    return Outcomes(span, is_span_right, span[linked], link, np.array(list(verdicts.values()), bool))


def calibrated(recogniser: Recogniser, linker: Linker, seen: Sequence[Outcomes]) -> tuple[Recogniser, Linker]:
    """Both models, calibrated on `seen`. Few outcomes move them little from the calibration they had."""
    span, is_span_right, linked_span, link, is_link_right = map(np.concatenate, zip(*seen, strict=True))
    calibration = recogniser.config.calibration.fitted(log_odds(span), is_span_right)
    joint = linker.config.joint.fitted(
        joint_evidence(link, calibration(log_odds(linked_span))), is_link_right
    )
    recogniser = Recogniser(recogniser.weights, replace(recogniser.config, calibration=calibration))
    return recogniser, Linker(linker.weights, replace(linker.config, joint=joint))
