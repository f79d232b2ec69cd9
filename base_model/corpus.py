"""The labelled posts. `labels/` holds our own, model-labelled, as hashes and offsets; the texts are in DATA.

Run as `python -m base_model.corpus NAME LABELS...` to add label files to `labels/NAME.jsonl`.
"""

import hashlib
import html
import re
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import msgspec
import pyarrow.parquet as pq
from msgspec.structs import replace

from base_model.catalogues import FORMS, catalogue, first_form, venue_list
from dlocrl.readers import read_labels, read_posts
from dlocrl_models.labels import LabelledTweet, Mention, Venue
from dlocrl_models.text.names import name_key

LABELS = Path(__file__).with_name("labels")
CITIES = ("nyc", "singapore", "melbourne")
# Posts from the bulk texts, of no known city. Their spans are labelled, but not their links.
ELSEWHERE = "elsewhere"
# New York posts that name two places, held out to measure Geo-PL.
PAIRS = "pairs"
_OPENING_LETTERS, _MOST_WITH_ONE_OPENING = 10, 30
SUPPLIED = {
    "nyc": "nyc/labels/train.jsonl",
    "singapore": "singapore/labels.jsonl",
    "melbourne": "melbourne/labels.jsonl",
}


class StoredMention(msgspec.Struct, array_like=True, omit_defaults=True):
    start: int
    end: int
    kind: str
    ambiguous: bool = False
    venue_hashes: tuple[str, ...] = ()


class StoredPost(msgspec.Struct, array_like=True, omit_defaults=True):
    text_hash: str
    mentions: tuple[StoredMention, ...] = ()
    has_point: bool = False


def gist(text: str) -> str:
    """A post's letters and digits, without links or a retweet's prefix: what its copies share."""
    return name_key(re.sub(r"^RT @\w+:?|https?:\S+", "", html.unescape(text)))


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=7).hexdigest()


def _venue_hash(venue: Venue) -> str:
    return _hash(f"{name_key(venue.name)} {round(venue.lat, 5)} {round(venue.lon, 5)}")


class Corpus:
    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work = data, work

    def supplied(self, path: str) -> list[LabelledTweet]:
        return read_labels(self.data / path).tweets

    def own(self, name: str) -> list[LabelledTweet]:
        """Our own labels, with their texts, and without any copy of a post that was supplied with labels."""
        decoder, tweets = msgspec.json.Decoder(StoredPost), []
        for post in decoder.decode_lines((LABELS / f"{name}.jsonl").read_bytes()):
            tweet = self._posts.get(post.text_hash)
            if tweet is None or gist(tweet.text) in self._supplied_gists:
                continue
            mentions = tuple(
                Mention(
                    m.start,
                    m.end,
                    m.kind,
                    m.ambiguous,
                    tuple(filter(None, map(self._venues.get, m.venue_hashes))),
                )
                for m in post.mentions
            )
            is_whole = all(
                bool(m.venues) == bool(s.venue_hashes) for m, s in zip(mentions, post.mentions, strict=True)
            )
            tweet = replace(tweet, mentions=mentions, has_links=is_whole and name != ELSEWHERE)
            tweets.append(tweet if post.has_point else replace(tweet, lat=None, lon=None))
        return tweets

    def training_posts(self, cities: tuple[str, ...]) -> dict[str, list[LabelledTweet]]:
        """The labelled posts by city, with few of the bulk posts that follow any one bot's template."""
        posts = {city: [*self.supplied(SUPPLIED[city]), *self.own(city)] for city in cities}
        return posts | {ELSEWHERE: _varied(self._of_no_other_city(self.own(ELSEWHERE), cities))}

    def pool(self) -> tuple[list[LabelledTweet], list[LabelledTweet]]:
        """Posts with no labels, for the teacher: New York's, and the bulk texts of no other city."""
        taken = self._supplied_gists | {
            gist(t.text) for name in (*CITIES, ELSEWHERE, PAIRS) for t in self.own(name)
        }
        local = [*self.unlabelled("nyc"), *(LabelledTweet("", text) for text in self._comments("nyc"))]
        bulk = _varied(self._of_no_other_city([LabelledTweet("", text) for text in self._bulk()], ("nyc",)))

        def distinct(tweets: list[LabelledTweet]) -> list[LabelledTweet]:
            by_gist = {key: tweet for tweet in tweets if (key := gist(tweet.text)) not in taken}
            taken.update(by_gist)
            return list(by_gist.values())

        return distinct(local), distinct(bulk)

    def _of_no_other_city(self, tweets: list[LabelledTweet], cities: tuple[str, ...]) -> list[LabelledTweet]:
        """The tweets that are neither in a left-out city's files nor name that city."""
        for city in set(CITIES) - set(cities):
            streams = (read_posts(path) for path in (self.data / city).glob("stream-*"))
            texts = (
                text for batches in streams for batch in batches for text in batch.posts["text"].to_pylist()
            )
            theirs = {gist(text) for text in (*texts, *(tweet.text for tweet in self.unlabelled(city)))}
            tweets = [t for t in tweets if (key := gist(t.text)) not in theirs and city not in key]
        return tweets

    def unlabelled(self, city: str) -> list[LabelledTweet]:
        rows = pq.read_table(
            self.data / city / "tweets.parquet", columns=["id", "text", "lat", "lon"]
        ).to_pylist()
        return [LabelledTweet(**row) for row in rows]

    @cached_property
    def _supplied_gists(self) -> set[str]:
        paths = (path for city in CITIES for path in (self.data / city).rglob("*.jsonl"))
        return {gist(tweet.text) for path in paths for tweet in read_labels(path).tweets}

    @cached_property
    def _posts(self) -> dict[str, LabelledTweet]:
        comments = (text for city in CITIES for text in self._comments(city))
        unplaced = (LabelledTweet("", text) for text in (*self._bulk(), *comments))
        placed = (tweet for city in CITIES for tweet in self.unlabelled(city))
        return {_hash(tweet.text): tweet for tweet in (*unplaced, *placed)}

    def _bulk(self) -> list[str]:
        return list(
            map(html.unescape, pq.read_table(self.data / "bulk" / "texts.parquet")["text"].to_pylist())
        )

    def _comments(self, city: str) -> list[str]:
        folder = catalogue(first_form(city), self.data, self.work)
        texts: list[str] = pq.read_table(folder / "poi_tips.parquet")["text"].to_pylist()
        return texts

    @cached_property
    def _venues(self) -> dict[str, Venue]:
        tables = [venue_list(city, self.data) for city in CITIES] + [
            pq.read_table(catalogue(form, self.data, self.work) / "pois.parquet")
            for form in FORMS
            if form == form.source
        ]
        rows = (
            row for table in tables for row in table.select(["name", "lat", "lon"]).drop_null().to_pylist()
        )
        return {_venue_hash(venue): venue for venue in (Venue(**row) for row in rows)}


def _varied(tweets: list[LabelledTweet]) -> list[LabelledTweet]:
    openings: Counter[str] = Counter()
    kept = []
    for tweet in tweets:
        openings[opening := re.sub(r"\d", "", gist(tweet.text))[:_OPENING_LETTERS]] += 1
        if openings[opening] <= _MOST_WITH_ONE_OPENING:
            kept.append(tweet)
    return kept


def _stored(tweets: list[LabelledTweet]) -> Iterator[StoredPost]:
    for tweet in tweets:
        mentions = (
            StoredMention(m.start, m.end, m.kind, m.ambiguous, tuple(map(_venue_hash, m.venues)))
            for m in tweet.mentions
        )
        yield StoredPost(_hash(tweet.text), tuple(mentions), tweet.lat is not None)


def add_labels(name: str, tweets: list[LabelledTweet]) -> None:
    path = LABELS / f"{name}.jsonl"
    earlier = msgspec.json.Decoder(StoredPost).decode_lines(path.read_bytes()) if path.exists() else []
    posts = {post.text_hash: post for post in (*earlier, *_stored(tweets))}
    path.write_bytes(msgspec.json.Encoder().encode_lines([posts[key] for key in sorted(posts)]))


if __name__ == "__main__":
    add_labels(sys.argv[1], [tweet for path in sys.argv[2:] for tweet in read_labels(Path(path)).tweets])
