"""Labelled tweets in their splits, and the settings to train on them: what every track's training shares."""

import logging
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import pyarrow as pa

from dlocrl.errors import DlocrlError
from dlocrl.lake.inbox import Dump
from dlocrl.workspace import Workspace
from dlocrl_models.labels import LabelledTweet
from dlocrl_models.settings import ModelSettings

if TYPE_CHECKING:
    from dlocrl.readers import LabelFile

logger = logging.getLogger(__name__)

SPLITS = ("train", "dev", "test")
# With fewer, luck would choose the best epoch and the better model.
FEWEST_DEV_MENTIONS = 15
_MOST_REJECTS_SHOWN = 10


@dataclass(frozen=True)
class Splits:
    train: list[LabelledTweet]
    dev: list[LabelledTweet]
    test: list[LabelledTweet]

    @property
    def sizes(self) -> dict[str, int]:
        return {name: len(tweets) for name, tweets in vars(self).items()}

    def unseen(self, tweets: Sequence[LabelledTweet]) -> list[LabelledTweet]:
        """Those whose text is in no split."""
        labelled = {tweet.text for split in vars(self).values() for tweet in split}
        return [tweet for tweet in tweets if tweet.text not in labelled]

    def without_small_dev(self) -> "Splits":
        if sum(len(tweet.mentions) for tweet in self.dev) >= FEWEST_DEV_MENTIONS:
            return self
        return Splits([*self.train, *self.dev], [], self.test)


def in_splits(
    workspace: Workspace, dumps: Sequence[Dump], read: Callable[[Path], list[LabelledTweet]]
) -> Splits:
    """Files named for a split go to it; other tweets are divided by a hash of their text."""
    splits: dict[str, list[LabelledTweet]] = {name: [] for name in SPLITS}
    for dump in dumps:
        named = split_named(dump)
        for tweet in not_deleted(workspace, read(dump.path)):
            splits[named or {0: "test", 1: "dev"}.get(_bucket(tweet), "train")].append(tweet)
    if not splits["dev"]:
        splits["dev"] = [tweet for tweet in splits["train"] if _bucket(tweet) == 1]
    # A tweet that is scored must not also be learnt from.
    scored = {tweet.text for tweet in (*splits["dev"], *splits["test"])}
    train = {(t.id, t.text): t for t in splits["train"] if t.text not in scored}
    return Splits(list(train.values()), splits["dev"], splits["test"])


def split_named(dump: Dump) -> str | None:
    """The split that the file's name starts with, or else that one of its folders is named for."""
    *folders, file = dump.name.lower().split("/")
    by_file = (name for name in SPLITS if file.startswith(name))
    return next(by_file, None) or next((name for name in reversed(folders) if name in SPLITS), None)


def read_checked(
    workspace: Workspace, path: Path, read: Callable[[Path], "LabelFile"]
) -> list[LabelledTweet]:
    """Bad rows are reported and left out. Too many of them are an error."""
    labels = read(path)
    for warning in labels.warnings:
        logger.warning("%s", warning)
    for reject in labels.rejects.slice(0, _MOST_REJECTS_SHOWN).to_pylist():
        logger.warning("%s, line %s is left out: %s", path.name, reject["line"], reject["reason"])
    bad, total = len(labels.rejects), len(labels.rejects) + len(labels.tweets)
    if bad > max(1, workspace.settings.ingest.max_rejected_share * total):
        raise DlocrlError(
            f"{bad:,} of the {total:,} labels in {path.name} are unusable. Mend the lines above."
        )
    return labels.tweets


def _bucket(tweet: LabelledTweet) -> int:
    return zlib.crc32(tweet.text.encode()) % 10


def not_deleted(workspace: Workspace, tweets: list[LabelledTweet]) -> list[LabelledTweet]:
    """A label names no version of an edited post, so it stays if its text is the stored one."""
    deletions = workspace.lake.deletions()
    ids = {
        "tweet_id": pa.array([t.id for t in tweets], pa.string()),
        "author_id": pa.array([t.author_id for t in tweets], pa.string()),
    }
    kept, current = set(deletions.apply(pa.table(ids))["tweet_id"].to_pylist()), set()
    if doubtful := [tweet.id for tweet in tweets if tweet.id not in kept]:
        with workspace.connect() as connection:
            query = "SELECT tweet_id, author_id, edited_at, text FROM tweets WHERE tweet_id IN ?"
            stored = deletions.apply(connection.sql(query, params=[doubtful]).to_arrow_table())
        current = {(row["tweet_id"], row["text"]) for row in stored.to_pylist()}
    return [tweet for tweet in tweets if tweet.id in kept or (tweet.id, tweet.text) in current]


def model_settings(workspace: Workspace) -> ModelSettings:
    """A path in the settings is relative to the workspace, wherever the command runs."""
    settings, root = (
        workspace.settings.training,
        workspace.root if isinstance(workspace.root, Path) else Path(),
    )
    paths = {
        name: root / Path(getattr(settings, name)).expanduser()
        for name in ("vectors", "teacher", "place_teacher")
    }
    return msgspec.structs.replace(
        settings, **{name: str(path) for name, path in paths.items() if path.exists()}
    )


def settings_for_training(workspace: Workspace) -> ModelSettings:
    """Those whose change calls for a new model."""
    return msgspec.structs.replace(workspace.settings.training, retrain_share=0, device="auto")
