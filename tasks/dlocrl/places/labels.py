"""The workspace's labelled places."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import pyarrow.parquet as pq
from msgspec.structs import replace

from dlocrl.errors import DlocrlError
from dlocrl.labels import Splits, in_splits, read_checked
from dlocrl.lake.inbox import Dump
from dlocrl.places.poi_ids import current_ids
from dlocrl.readers import read_labels
from dlocrl.workspace import Workspace
from dlocrl_models.labels import LabelledTweet, is_linkable

logger = logging.getLogger(__name__)

# CoNLL files bring their own types, and many of those are not places.
_KIND_OF_TYPE = {
    "street": r"street|road|rd|address",
    "area": r"area|district|neighbou?rhood",
    "venue": r"|venue|poi|point|place|loc|location|geo-?loc|fac|facility|river|building|landmark",
}


def read_splits(workspace: Workspace, dumps: Sequence[Dump], catalog_dir: Path) -> Splits:
    return in_splits(workspace, dumps, lambda path: read_label_file(workspace, path, catalog_dir))


def read_label_file(workspace: Workspace, path: Path, catalog_dir: Path) -> list[LabelledTweet]:
    tweets = read_checked(workspace, path, read_labels)
    return _with_usable_links(_with_place_kinds(tweets, path), path, catalog_dir)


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


def _with_usable_links(tweets: list[LabelledTweet], path: Path, catalog_dir: Path) -> list[LabelledTweet]:
    """The tweets without the links that this catalogue lacks, which would teach never to link."""
    mentions = [mention for tweet in tweets for mention in tweet.mentions]
    if mentions and not any(m.venues or m.poi_id or m.ambiguous for m in mentions):
        return [replace(tweet, has_links=False) for tweet in tweets]
    given = {mention.poi_id for mention in mentions if mention.poi_id}
    current = current_ids(catalog_dir, given)
    if unknown := given - current.keys():
        logger.warning(
            "%s: %d poi_ids are not in the catalogue, such as %r", path.name, len(unknown), min(unknown)
        )
    points = pq.read_table(catalog_dir / "pois.parquet", columns=["lat"])["lat"]
    has_points = points.null_count < len(points)

    def usable(tweet: LabelledTweet) -> LabelledTweet:
        found = tuple(replace(m, poi_id=current.get(m.poi_id or "")) for m in tweet.mentions)
        is_lost = any(
            is_linkable(old) and not (new.poi_id or (new.venues and has_points))
            for old, new in zip(tweet.mentions, found, strict=True)
        )
        return replace(tweet, mentions=found, has_links=tweet.has_links and not is_lost)

    return [usable(tweet) for tweet in tweets]
