"""The place models' accuracy: in cities left out of the base model, in New York, and with parts taken out.

    python -m benchmarks.accuracy DATA WORK SCORE_PY

WORK is the folder of `python -m base_model`, and whatever it lacks is trained first. SCORE_PY is the referee,
an independent scorer, which gives every F1 but those on labelled spans.
"""

import argparse
import logging
import runpy
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from base_model.build import LEFT_OUT, NEW_YORK, Build, Plan, without
from base_model.catalogues import Form, catalogue, first_form
from base_model.corpus import CITIES, PAIRS, SUPPLIED, Corpus
from dlocrl_models.arrays import Array
from dlocrl_models.calibration import expected_calibration_error
from dlocrl_models.labels import LabelledTweet
from dlocrl_models.places.annotator import Annotator
from dlocrl_models.places.base import BASE_MODEL
from dlocrl_models.places.evaluation import annotate_labelled
from dlocrl_models.places.features import PlaceEncoder
from dlocrl_models.places.gazetteer.tables import KINDS
from dlocrl_models.places.linker.examples import labelled_mentions
from dlocrl_models.places.training import Training
from dlocrl_models.scoring import Prediction, counts_by_tweet, judge_links, resampled_f1
from dlocrl_models.settings import ModelSettings
from dlocrl_models.tagger.recogniser import Recogniser

Tweets = Sequence[LabelledTweet]
Referee = Callable[[list[Any], list[Any]], dict[str, dict[str, float]]]


def evidence(form: Form) -> str:
    return "list and check-ins" if form.from_checkins else "list only"


def interval(draws: Array) -> str:
    return "[{:.1f}, {:.1f}]".format(*np.percentile(draws, [2.5, 97.5]))


def scores(annotator: Annotator, tweets: Tweets, referee: Referee) -> str:
    found = annotate_labelled(annotator, tweets).to_pylist()
    official = referee(
        msgspec.to_builtins(tweets), [row | {"tweet_id": tweets[row["row"]].id} for row in found]
    )
    draws = resampled_f1(counts_by_tweet(tweets, Prediction.each(found)))
    return " / ".join(
        f"{task['f1']} {interval(own)}" for task, own in zip(official.values(), draws.T, strict=True)
    )


def confidence(annotator: Annotator, tweets: Tweets) -> str:
    found = annotate_labelled(annotator, tweets).to_pylist()
    verdicts = judge_links(tweets, Prediction.each(found))
    claimed, is_right = (
        np.array([found[at]["link_confidence"] for at in verdicts]),
        np.array([*verdicts.values()]),
    )
    sure = is_right[claimed > 0.9]
    error = expected_calibration_error(claimed, is_right)
    return f"calibration error {error:.3f}, above 0.9: {sure.sum()} of {len(sure)}"


def report(title: str, annotator: Annotator, tweets: Tweets, referee: Referee) -> None:
    print(title)
    for name, part in (("whole", tweets), ("second half", tweets[len(tweets) // 2 :])):
        prose = [tweet for tweet in part if "@ " not in tweet.text]
        print(f"  {name}: {scores(annotator, part, referee)}; prose {scores(annotator, prose, referee)}")
    print(f"  {confidence(annotator, tweets)}", flush=True)


def linking_counts(annotator: Annotator, tweets: Tweets, has_geopl: bool = True) -> Array:
    """On the labelled spans. Without Geo-PL, each mention is linked as if it were alone in its tweet."""
    mentions, labels = labelled_mentions(tweets)
    links = annotator.link(
        mentions if has_geopl else mentions._replace(text=np.arange(len(labels)))
    ).to_pylist()
    predictions = Prediction.each(
        {"row": row, "char_start": label.start, "char_end": label.end, **link}
        for row, label, link in zip(mentions.text.tolist(), labels, links, strict=True)
    )
    return counts_by_tweet(tweets, predictions)[:, 1:]


def ablations(build: Build) -> None:
    """New York posts, never trained on, that name two linkable places. Their geotags are hidden."""
    supplied = [
        t for name in ("dev", "test", "raw") for t in build.corpus.supplied(f"nyc/labels/{name}.jsonl")
    ]
    pairs = [
        t
        for t in (*build.corpus.own(PAIRS), *supplied)
        if len({m.venues for m in t.mentions if m.venues}) > 1
    ]
    pairs = [replace(tweet, lat=None, lon=None) for tweet in pairs]
    for form in (first_form("nyc"), Form("nyc")):
        base = Annotator.load(BASE_MODEL, catalogue(form, build.corpus.data, build.corpus.work))
        blind = build.linker(CITIES, has_attention=False)
        whole = resampled_f1(linking_counts(base, pairs))
        print(f"{len(pairs)} pairs, {evidence(form)}: linking F1 {whole.mean():.1f}")
        for name, counts in (
            ("Geo-PL", linking_counts(base, pairs, has_geopl=False)),
            (
                "attention",
                linking_counts(Annotator(base.recogniser, blind, base.vectors, base.gazetteer), pairs),
            ),
        ):
            gain = whole - resampled_f1(counts)
            print(f"  {name} gains {gain.mean():.1f} {interval(gain)}", flush=True)


def gate_losses(build: Build) -> None:
    for city in CITIES:
        model = build.model(without(CITIES, city)) if city in LEFT_OUT else BASE_MODEL
        base = Annotator.load(model, catalogue(first_form(city), build.corpus.data, build.corpus.work))
        ungated = Recogniser(base.recogniser.weights, replace(base.recogniser.config, gate_threshold=0))
        encoder, pool = PlaceEncoder(KINDS, base.vectors, base.gazetteer), build.corpus.unlabelled(city)
        for name, part in (("pool", pool), ("prose", [tweet for tweet in pool if "@ " not in tweet.text])):
            inputs = encoder.inputs(encoder.examples(part))
            kept, every = (
                set(zip(found.first, found.stop, strict=True))
                for found in (base.recogniser.find(inputs), ungated.find(inputs))
            )
            passed = (ungated.gate(inputs) >= base.recogniser.config.gate_threshold).mean()
            print(f"Gate, {city} {name}: passes {passed:.0%}, loses {len(every - kept)} of {len(every)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "work", "score_py"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    logging.basicConfig(level=logging.WARNING)
    corpus, referee = Corpus(options.data, options.work), runpy.run_path(str(options.score_py))["score"]
    build = Build(corpus, Plan())
    print("F1 for recognition / end to end, with 95% intervals. Prose is the posts without '@ '.")
    for city in LEFT_OUT:
        for form in dict.fromkeys((Form(city), first_form(city))):
            annotator = Annotator.load(
                build.model(without(CITIES, city)), catalogue(form, corpus.data, corpus.work)
            )
            title = f"{city.title()} left out, {evidence(form)}"
            report(title, annotator, corpus.supplied(SUPPLIED[city]), referee)
    train, dev, test, raw = (
        corpus.supplied(f"nyc/labels/{name}.jsonl") for name in ("train", "dev", "test", "raw")
    )
    folder = catalogue(first_form(*NEW_YORK), corpus.data, corpus.work)
    base = Annotator.load(BASE_MODEL, folder)
    report("New York raw, the base model", base, raw, referee)
    report("New York test, the base model", base, test, referee)
    with TemporaryDirectory() as model:
        training, start = Training(train, dev, base.gazetteer, [], ModelSettings()), time.perf_counter()
        training.write_recogniser(Path(model))
        training.write_linker(Path(model))
        title = f"New York test, adapted to its labels in {time.perf_counter() - start:.0f} s"
        report(title, Annotator.load(Path(model), folder), test, referee)
    ablations(build)
    gate_losses(build)


if __name__ == "__main__":
    main()
