"""`dlocrl evaluate`, laid out for a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from dlocrl.export import text_table
from dlocrl_models.places.mistakes import Mistake

TASKS = {
    "recognition": "Finding the names",
    "linking": "Linking the labelled names",
    "end_to_end": "Finding and linking",
    "segmentation": "Finding the names",
    "typed": "Finding them with their types",
}
LEGEND = "Per cent. Precision is the share of answers that are right; recall, of labels that are matched."
CONTEXT_CHARS = 30


def describe(results: Mapping[str, Any]) -> str:
    scores = _score_table({task: scores for task, scores in results.items() if task != "errors"})
    return f"{_error_table(results['errors'])}\n\n{scores}" if results.get("errors") else scores


def _score_table(metrics: Mapping[str, Any]) -> str:
    rows = [
        (
            TASKS.get(task, task),
            *(f"{scores[name]:.1f}" for name in ("precision", "recall", "f1")),
            scores["gold"],
        )
        for task, scores in metrics.items()
    ]
    table = text_table(rows, ("", "precision", "recall", "F1", "labelled"), [False] + [True] * 4)
    return f"{table}\n\n{LEGEND}"


def _error_table(errors: Sequence[Mistake]) -> str:
    def in_context(error: Mistake) -> str:
        text, start, end = error["text"], error["start"], error["end"]
        return f"{text[:start][-CONTEXT_CHARS:]}[{text[start:end]}]{text[end:][:CONTEXT_CHARS]}"

    rows = [
        (error["id"], error["error"], in_context(error), error["found"], error["labelled"])
        for error in errors
    ]
    return text_table(rows, ("post", "error", "text", "found", "labelled"))
