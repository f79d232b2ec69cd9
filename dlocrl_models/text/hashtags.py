"""Splitting hashtags and handles into words."""

import math
import re
from collections.abc import Mapping

_CASE_RUN = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+(?:st|nd|rd|th)?")
_LONGEST_WORD = 20


def split_by_case(tag: str) -> list[str]:
    """`@NYPublicLibrary_5th` gives `NY`, `Public`, `Library`, `5th`."""
    return _CASE_RUN.findall(tag)


class WordSplitter:
    """Splits at changes of case, then finds the likeliest words in what is still run together."""

    def __init__(self, word_counts: Mapping[str, int]) -> None:
        self._log_total = math.log(sum(word_counts.values()) + 1)
        self._costs = {word: self._log_total - math.log(count) for word, count in word_counts.items()}

    def split(self, tag: str) -> list[str]:
        return [word for run in split_by_case(tag) for word in self._split_run(run)]

    def _split_run(self, run: str) -> list[str]:
        lower = run.lower()
        if lower in self._costs or len(lower) != len(run) or run[0].isdigit():
            return [run]
        best = [(0.0, 0)]
        for end in range(1, len(run) + 1):
            starts = range(max(0, end - _LONGEST_WORD), end)
            best.append(min((best[start][0] + self._cost(lower[start:end]), start) for start in starts))
        words, end = [], len(run)
        while end:
            start = best[end][1]
            words.append(run[start:end])
            end = start
        return words[::-1]

    def _cost(self, word: str) -> float:
        # An unknown word costs more the longer it is, or the whole run would always pass for one.
        return self._costs.get(word, self._log_total + 2 * len(word))
