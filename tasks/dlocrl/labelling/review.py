"""A review of one workspace: its queues, and the saving of verdicts as labels and overrides."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection
from msgspec import Struct

from dlocrl.errors import DlocrlError
from dlocrl.labelling.measure import measure
from dlocrl.labelling.queues import Queue, next_posts
from dlocrl.lake.locations import local_copy
from dlocrl.places.checks import FILES, MEASURE_FILE, Check, erase_checks, read_checks, write_checks
from dlocrl.places.overrides import add_rule
from dlocrl.places.overrides_file import Override
from dlocrl.readers import read_labels
from dlocrl.resources import Row, query
from dlocrl.workspace import Workspace
from dlocrl_models.labels import Mention, Venue
from dlocrl_models.text.names import name_key, name_words

NOT_A_PLACE = "none"
ANSWERS_WITHOUT_A_PLACE = ("unlisted", "ambiguous", "street", NOT_A_PLACE)


class Span(Struct):
    """A name, whose `answer` is a `poi_id` or in `ANSWERS_WITHOUT_A_PLACE`. `is_rule` adds an override."""

    start: int
    end: int
    answer: str
    is_rule: bool = False


class Verdict(Struct):
    queue: Queue
    tweet_id: str
    spans: list[Span]
    stratum: str = ""
    share: float = 0.0


@dataclass(frozen=True)
class Review:
    """For one thread at a time. `connection` has the workspace's views."""

    workspace: Workspace
    connection: DuckDBPyConnection
    checker: str

    def posts(self, queue: Queue, size: int) -> list[Row]:
        checked = [check.id for name in FILES for check in read_checks(self.workspace, name)]
        labelled = set[str]()
        for location in self.workspace.inbox_files("labels"):
            if location.name not in FILES:
                with local_copy(location) as path:
                    labelled.update(tweet.text for tweet in read_labels(path).tweets)
        return next_posts(self.connection, queue, size, checked, labelled)

    def search(self, text: str, lat: float | None = None, lon: float | None = None) -> list[Row]:
        words = name_words(text)
        words = words[1:] if len(words) > 1 and words[0] == "the" else words
        return query(self.connection, "review/search", words=words, lat=lat, lon=lon) if words else []

    def texts(self, tweet_ids: Sequence[str]) -> dict[str, str]:
        return {
            row["tweet_id"]: row["text"]
            for row in query(self.connection, "review/stored", tweet_ids=tweet_ids)
        }

    def progress(self) -> Row:
        checks = [check for name in FILES for check in read_checks(self.workspace, name)]
        return {
            "counts": Counter(check.queue for check in checks),
            "measured": measure(self.connection, checks),
        }

    def save(self, verdicts: Sequence[Verdict]) -> int:
        """Save the verdicts in place of any on the same posts. Returns how many of those are still stored."""
        answers = [span.answer for verdict in verdicts for span in verdict.spans]
        posts = query(self.connection, "review/stored", tweet_ids=[verdict.tweet_id for verdict in verdicts])
        places = {row["poi_id"]: row for row in query(self.connection, "review/places", poi_ids=answers)}
        stored = {post["tweet_id"]: post for post in posts}
        verdicts = [verdict for verdict in verdicts if verdict.tweet_id in stored]
        checks = {v.tweet_id: self._check(v, stored[v.tweet_id], places) for v in verdicts}
        for rule in [rule for v in verdicts for rule in _rules(v, stored[v.tweet_id]["text"], places)]:
            add_rule(self.workspace, rule)
        for name in FILES:
            old = read_checks(self.workspace, name)
            ours = [
                check for check in checks.values() if (check.queue == "measure") == (name == MEASURE_FILE)
            ]
            if (new := [check for check in old if check.id not in checks] + ours) != old:
                write_checks(self.workspace, name, new)
        # A deletion may have finished since the posts and the files were read.
        erase_checks(self.workspace, self.workspace.lake.deletions())
        return len(checks)

    def _check(self, verdict: Verdict, post: Row, places: Mapping[str, Row]) -> Check:
        spans = sorted((span for span in verdict.spans if span.answer != NOT_A_PLACE), key=lambda s: s.start)
        edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(post["text"])]
        if edges != sorted(edges) or not all(post["text"][span.start : span.end].strip() for span in spans):
            raise DlocrlError(f"The names in post {verdict.tweet_id} overlap, or are not in its text.")
        is_measure = verdict.queue == "measure"
        return Check(
            id=verdict.tweet_id,
            text=post["text"],
            mentions=tuple(_mention(span, places) for span in spans),
            lat=post["lat"],
            lon=post["lon"],
            author_id=post["author_id"],
            server_id=post["server_id"],
            edited_at=post["edited_at"],
            queue=verdict.queue,
            checked_by=self.checker,
            stratum=verdict.stratum if is_measure else "",
            share=verdict.share if is_measure else 0.0,
        )


def _mention(span: Span, places: Mapping[str, Row]) -> Mention:
    if span.answer in ANSWERS_WITHOUT_A_PLACE:
        kind = "street" if span.answer == "street" else "venue"
        return Mention(span.start, span.end, kind, ambiguous=span.answer == "ambiguous")
    if (place := places.get(span.answer)) is None:
        raise DlocrlError(f"The catalogue has no place {span.answer!r}: choose another.")
    # With its name and point, the label also fits a second record of the place, and another catalogue.
    venues = () if place["lat"] is None else (Venue(place["name"], place["lat"], place["lon"]),)
    return Mention(span.start, span.end, place["kind"], venues=venues, poi_id=span.answer)


def _rules(verdict: Verdict, text: str, places: Mapping[str, Row]) -> list[Override]:
    spans = [span for span in verdict.spans if span.is_rule and name_key(text[span.start : span.end])]
    if spans and verdict.queue == "measure":
        raise DlocrlError("A post in Measure cannot make an override, which would flatter the score.")
    return [
        Override("block", text[span.start : span.end], note="From review")
        if span.answer in ANSWERS_WITHOUT_A_PLACE
        else Override("pin", text[span.start : span.end], span.answer, note=places[span.answer]["name"])
        for span in spans
    ]
