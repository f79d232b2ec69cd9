"""The workspace's labelled tweets, in their splits."""

import logging
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from msgspec.structs import replace

from dlocrl.errors import DlocrlError
from dlocrl.readers import read_labels
from dlocrl.store import deletions
from dlocrl.store.dumps import Dump
from dlocrl.workspace import Workspace
from dlocrl_models.labels import LabelledTweet

logger = logging.getLogger(__name__)

SPLITS = ("train", "dev", "test")
_MOST_REJECTS_SHOWN = 10
# CoNLL files bring their own types, and many of those are not places.
_KIND_OF_TYPE = {
    "street": r"street|road|rd|address",
    "area": r"area|district|neighbou?rhood",
    "venue": r"|venue|poi|point|place|loc|location|geo-?loc|fac|facility|river|building|landmark",
}


@dataclass(frozen=True)
class Splits:
    train: list[LabelledTweet]
    dev: list[LabelledTweet]
    test: list[LabelledTweet]


def read_splits(workspace: Workspace, dumps: Sequence[Dump], catalog_dir: Path) -> Splits:
    """Files named for a split go to it; other tweets are dealt out by a hash of their text."""
    splits: dict[str, list[LabelledTweet]] = {name: [] for name in SPLITS}
    for dump in dumps:
        named = next((name for name in SPLITS if dump.path.name.lower().startswith(name)), None)
        for tweet in _not_deleted(workspace, read_label_file(workspace, dump.path, catalog_dir)):
            splits[named or {0: "test", 1: "dev"}.get(_bucket(tweet), "train")].append(tweet)
    if not splits["dev"]:
        splits["dev"] = [tweet for tweet in splits["train"] if _bucket(tweet) == 1]
    # A tweet that is scored must not also be learnt from.
    scored = {tweet.text for tweet in (*splits["dev"], *splits["test"])}
    train = {(t.id, t.text): t for t in splits["train"] if t.text not in scored}
    return Splits(list(train.values()), splits["dev"], splits["test"])


def read_label_file(workspace: Workspace, path: Path, catalog_dir: Path) -> list[LabelledTweet]:
    labels = read_labels(path)
    for warning in labels.warnings:
        logger.warning("%s", warning)
    for reject in labels.rejects.slice(0, _MOST_REJECTS_SHOWN).to_pylist():
        logger.warning("%s, line %s is left out: %s", path.name, reject["line"], reject["reason"])
    bad, total = len(labels.rejects), len(labels.rejects) + len(labels.tweets)
    if bad > max(1, workspace.settings.inbox.max_rejected_share * total):
        raise DlocrlError(
            f"{bad:,} of the {total:,} labels in {path.name} are unusable. Mend the lines above."
        )
    return _with_current_ids(_with_place_kinds(labels.tweets, path), path, catalog_dir)


def _bucket(tweet: LabelledTweet) -> int:
    return zlib.crc32(tweet.text.encode()) % 10


def _not_deleted(workspace: Workspace, tweets: list[LabelledTweet]) -> list[LabelledTweet]:
    ids = {
        "tweet_id": pa.array([t.id for t in tweets], pa.string()),
        "author_id": pa.nulls(len(tweets), pa.string()),
    }
    kept = set(deletions.load(workspace).apply(pa.table(ids))["tweet_id"].to_pylist())
    return [tweet for tweet in tweets if tweet.id in kept]


def _with_place_kinds(tweets: list[LabelledTweet], path: Path) -> list[LabelledTweet]:
    types = {mention.kind for tweet in tweets for mention in tweet.mentions}
    kinds = {
        t: kind
        for t in types
        for kind, names in _KIND_OF_TYPE.items()
        if re.fullmatch(names, t, re.IGNORECASE)
    }
    if others := ", ".join(sorted(types - kinds.keys())):
        if not kinds:
            raise DlocrlError(
                f"No type in {path.name} is a place: {others}. Name them venue, area or street."
            )
        logger.warning("%s: these types are not places, and count as ordinary words: %s", path.name, others)
    return [
        replace(
            tweet, mentions=tuple(replace(m, kind=kinds[m.kind]) for m in tweet.mentions if m.kind in kinds)
        )
        for tweet in tweets
    ]


def _with_current_ids(tweets: list[LabelledTweet], path: Path, catalog_dir: Path) -> list[LabelledTweet]:
    """Follow the `poi_id`s that a merge has retired."""
    given = {mention.poi_id for tweet in tweets for mention in tweet.mentions if mention.poi_id}
    if not given:
        return tweets
    redirects = pq.read_table(catalog_dir / "poi_redirects.parquet").to_pydict()
    current = dict(zip(redirects["former_poi_id"], redirects["poi_id"], strict=True))
    known = pq.read_table(catalog_dir / "pois.parquet", columns=["poi_id"])["poi_id"].to_pylist()
    if unknown := given.difference(known, current):
        logger.warning(
            "%s: %d poi_ids are not in the catalogue, such as %r", path.name, len(unknown), min(unknown)
        )
    return [
        replace(
            tweet, mentions=tuple(replace(m, poi_id=current.get(m.poi_id, m.poi_id)) for m in tweet.mentions)
        )
        for tweet in tweets
    ]
