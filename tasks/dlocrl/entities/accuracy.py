"""The entity model's scores in plain words, for both `dlocrl status` and the report."""

from collections.abc import Mapping

from dlocrl.track import Metrics


def describe_scores(metrics: Mapping[str, Metrics]) -> list[str]:
    roles = {
        "test": "played no part in training",
        "dev": "also chose or trained the model, and so flatter it",
    }
    return [
        f"Of the people, companies and other entities found, {scores['precision']:.0f}% are right, and"
        f" {scores['recall']:.0f}% of {scores['gold']:,} labelled ones are found. Those labels {role}."
        for split, role in roles.items()
        if (scores := (metrics.get(split) or {}).get("typed")) and scores["gold"]
    ][:1]
