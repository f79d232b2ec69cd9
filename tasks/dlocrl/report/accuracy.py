"""How far to trust the results, in plain words, for both `dlocrl status` and the report."""

from collections.abc import Mapping
from typing import Any

from dlocrl.labelling.measure import Estimate, Measured

# With fewer links, the interval is too wide to say anything.
FEWEST_LINKS = 20
SAMPLE_NOTE = "Synthetic sample: real places, made-up posts. Its scores say nothing about real posts."


def accuracy(metrics: Mapping[str, Any], measured: Measured | None, left_out: Mapping[str, Any]) -> list[str]:
    """Sentences on accuracy, from the best evidence that there is. The first can stand alone.

    `metrics` are the current model's, and `left_out` the base model's scores in cities that it never saw.
    """
    if measured and measured.link_count >= FEWEST_LINKS:
        return measured_accuracy(measured)
    for split in ("test", "dev"):
        scores = (metrics.get(split) or {}).get("end_to_end")
        if scores and (links := _link_count(scores)) >= FEWEST_LINKS:
            role = (
                "They played no part in training or choosing the model."
                if split == "test"
                else "Those posts also chose the model, so the truth is likely to be worse."
            )
            return [
                f"{_wrong(scores['precision'] / 100)}, from {links:,} checked.",
                f"It links {scores['recall']:.0f}% of the mentions that it should.",
                f"The checks are the label files in inbox/labels, by whoever made them. {role}",
                "They may not be typical of your posts, and cover links of any confidence:"
                " `dlocrl review` measures a random sample.",
            ]
    sentences = ["Accuracy in this city is unmeasured."]
    if cities := [
        f"in {city}, {scores['end_to_end']['precision']:.0f}% of its links were right and it linked"
        f" {scores['end_to_end']['recall']:.0f}% of what it should"
        for city, scores in left_out.items()
    ]:
        sentences.append(
            "The base model was tried on model-labelled posts of cities that were left out of its training:"
            f" {'; '.join(cities)}."
        )
    begun = f" Only {measured.link_count} of the {FEWEST_LINKS} links needed are checked." if measured else ""
    return [*sentences, f"`dlocrl review` measures it here in about ten minutes.{begun}"]


def measured_accuracy(measured: Measured) -> list[str]:
    return [
        f"{_wrong(measured.precision.value)}, from {measured.link_count:,} checked.",
        f"Links that are right (precision): {_with_interval(measured.precision)}."
        f" Mentions of listed places that get their link (recall): {_with_interval(measured.recall)}."
        " The ranges are 95% intervals.",
        f"{', '.join(measured.checkers)} checked {measured.post_count:,} posts drawn at random."
        " They played no part in training or choosing the model.",
    ]


def _link_count(scores: Mapping[str, float]) -> int:
    return round(scores["gold"] * scores["recall"] / scores["precision"]) if scores["precision"] else 0


def _wrong(precision: float) -> str:
    if precision == 1:
        return "No link was found to be wrong"
    if precision > 0.73:
        return f"About 1 link in {round(1 / (1 - precision))} is wrong"
    return f"About {round(10 * (1 - precision))} links in 10 are wrong"


def _with_interval(estimate: Estimate) -> str:
    return f"{estimate.value:.0%} ({estimate.low:.0%} to {estimate.high:.0%})"
