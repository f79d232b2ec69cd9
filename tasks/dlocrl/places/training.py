"""Training, loading and scoring the place models. Their imports are slow, so each function does its own."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import pyarrow.parquet as pq

from dlocrl.errors import DlocrlError
from dlocrl.labels import Splits, model_settings
from dlocrl.lake.inbox import Dump
from dlocrl.places.labels import read_splits
from dlocrl.track import Holdout, Metrics, Training
from dlocrl.workspace import Workspace
from dlocrl_models.labels import LabelledTweet
from dlocrl_models.places.overrides import Overrides
from dlocrl_models.settings import NO_TEACHER

if TYPE_CHECKING:
    from dlocrl_models.places.annotator import Annotator
    from dlocrl_models.places.mistakes import Mistake
    from dlocrl_models.places.training import Training as PlaceTraining

# With fewer, the base model serves as it is.
FEWEST_MENTIONS = 20


def write_recogniser(training: Training, folder: Path) -> list[LabelledTweet]:
    places, splits = prepare(training)
    places.write_recogniser(folder, training.cache / "soft_labels.json")
    return [*splits.train, *splits.dev]


def write_linker(training: Training, folder: Path) -> list[LabelledTweet]:
    places, splits = prepare(training)
    places.write_linker(folder)
    return [*splits.train, *splits.dev]


def holdout(training: Training) -> Holdout:
    splits = _splits(training.workspace, training.dumps["labels"], training.reference_dir)
    card = {
        "settings": model_settings(training.workspace),
        "label_source": "labels",
        "labelled_tweets": splits.sizes,
    }
    return Holdout(splits.dev, splits.test, "dev", card)


def prepare(training: Training) -> tuple["PlaceTraining", Splits]:
    from dlocrl_models.places.gazetteer.tables import Gazetteer
    from dlocrl_models.places.training import Training as PlaceTraining

    catalog_dir, settings = training.reference_dir, model_settings(training.workspace)
    if not profile(catalog_dir):
        raise DlocrlError("The catalogue has no places to train for. Add check-ins or a venue list.")
    splits = _splits(training.workspace, training.dumps["labels"], catalog_dir)
    texts = [] if settings.place_teacher == NO_TEACHER else splits.unseen(training.unlabelled)
    return PlaceTraining(splits.train, splits.dev, Gazetteer.load(catalog_dir), texts, settings), splits


def missing_input(workspace: Workspace) -> str | None:
    mentions, registry = 0, workspace.lake.registry
    if registry.current("catalog") and (dumps := workspace.scan("labels").dumps):
        with workspace.lake.scratch() as scratch:
            splits = _splits(workspace, [dump.fetched(scratch) for dump in dumps], registry.folder("catalog"))
        mentions = sum(len(tweet.mentions) for tweet in splits.train)
    if mentions >= FEWEST_MENTIONS:
        return None
    return f"Training takes {FEWEST_MENTIONS} labelled places, and inbox/labels has {mentions} to train on."


def _splits(workspace: Workspace, dumps: Sequence[Dump], catalog_dir: Path) -> Splits:
    return read_splits(workspace, dumps, catalog_dir).without_small_dev()


def is_worse(new_dir: Path, old_dir: Path, catalog_dir: Path, tweets: Sequence[LabelledTweet]) -> bool:
    from dlocrl_models.places.evaluation import is_clearly_worse

    new, old = (load_annotator(folder, catalog_dir, None) for folder in (new_dir, old_dir))
    return is_clearly_worse(new, old, tweets)


def load_annotator(model_dir: Path, catalog_dir: Path, overrides: Any) -> "Annotator":
    from dlocrl_models.places.annotator import Annotator

    return Annotator.load(model_dir, catalog_dir, overrides and msgspec.convert(overrides, Overrides))


def score(model_dir: Path, catalog_dir: Path, overrides: Any, tweets: Sequence[LabelledTweet]) -> Metrics:
    from dlocrl_models.places.evaluation import evaluate

    return evaluate(load_annotator(model_dir, catalog_dir, overrides), tweets)


def mistakes(
    model_dir: Path, catalog_dir: Path, overrides: Any, tweets: Sequence[LabelledTweet]
) -> Sequence["Mistake"]:
    from dlocrl_models.places.evaluation import predict
    from dlocrl_models.places.mistakes import mistakes

    return mistakes(tweets, predict(load_annotator(model_dir, catalog_dir, overrides), tweets))


def profile(catalog_dir: Path) -> list[str]:
    """Each place's id and whether it has visitors. Its first visitors make it new to the models."""
    pois = pq.ParquetFile(catalog_dir / "pois.parquet").read(["poi_id", "visitor_count"]).to_pydict()
    return [
        f"{poi_id} {str(bool(visitors)).lower()}" for poi_id, visitors in zip(*pois.values(), strict=True)
    ]


def profile_change(before: list[str], now: list[str], share: float) -> str | None:
    changed = len({*before} ^ {*now}) / max(len(before), 1)
    return f"{changed:.0%} of the catalogue's places came or went" if changed and changed >= share else None
