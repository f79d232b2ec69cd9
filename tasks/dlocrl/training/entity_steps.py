"""The steps of training the entity model. Each can be its own task: they share only the run's folder."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from dlocrl import readers
from dlocrl.errors import DlocrlError
from dlocrl.store.dumps import Dump
from dlocrl.store.stamp import current_entity_stamp
from dlocrl.training.entity_planning import EntityRun, plan_entity_training
from dlocrl.training.labels import Splits, dealt, not_deleted, read_checked, unlabelled
from dlocrl.training.runs import LAST_STEP, Exam, Metrics, model_settings
from dlocrl.workspace import Workspace
from dlocrl_models.labels import LabelledTweet

_TOO_FEW = "the training labels, as there are too few for a dev set"


def train_entities(workspace: Workspace, force: bool = False) -> str | None:
    """The new model's version, or None if there was nothing to do or the new model was worse."""
    with workspace.lock(EntityRun.STAGE):
        run = plan_entity_training(workspace, force)
        if run is None:
            return None
        train_entity_model(workspace, run)
        return promote_entity_model(workspace, run)


def train_entity_model(workspace: Workspace, run: str) -> None:
    named = EntityRun.named(workspace, run)

    def write(folder: Path) -> None:
        from dlocrl_models.entities.knowledge import KnowledgeBase
        from dlocrl_models.entities.training import EntityTraining

        splits, links, pos = read_entity_labels(named)
        training = EntityTraining(
            splits.train,
            links,
            pos,
            [tweet.text for tweet in unlabelled(workspace, splits)],
            KnowledgeBase.load(named.knowledge_dir),
            model_settings(workspace),
            workspace.settings.entities,
        )
        (cache := named.folder / "cache").mkdir(exist_ok=True)
        training.write(folder, cache)

    named.step(LAST_STEP, "Trained the entity model.", write)


def promote_entity_model(workspace: Workspace, run: str) -> str | None:
    """Publish the new model if it is no worse on dev than the current one, on the same knowledge base."""
    named = EntityRun.named(workspace, run)

    def set_exam() -> Exam:
        splits = _splits(workspace, named.label_dumps()[0])
        card = {
            "settings": model_settings(workspace),
            "entity_settings": workspace.settings.entities,
            "label_source": "labels" if splits.dev else "train",
            "labelled_tweets": splits.sizes,
            "knowledge_version": named.source_version,
        }
        basis, score = "dev" if splits.dev else _TOO_FEW, partial(_score, named.knowledge_dir)
        return Exam(splits.dev or splits.train, splits.test, basis, score, _standing, card)

    return named.promote(set_exam)


def evaluate_entities(workspace: Workspace, labels_path: Path) -> Metrics:
    """The current entity model and knowledge base."""
    stamp = current_entity_stamp(workspace)
    tweets = _read_typed(workspace, labels_path)
    if not tweets:
        raise DlocrlError(f"{labels_path.name} holds no labelled tweets.")
    return _score(workspace.knowledge.path(stamp.catalog), workspace.entity_models.path(stamp.model), tweets)


def read_entity_labels(run: EntityRun) -> tuple[Splits, list[LabelledTweet], list[LabelledTweet]]:
    """The typed, link and part-of-speech labels, with no tweet that was deleted."""
    workspace, (typed, links, pos) = run.workspace, run.label_dumps()
    splits = _splits(workspace, typed)
    scored = {tweet.text for tweet in (*splits.dev, *splits.test)}

    def learnable(dumps: Sequence[Dump], read: Callable[[Path], readers.LabelFile]) -> list[LabelledTweet]:
        tweets = [tweet for dump in dumps for tweet in read_checked(workspace, dump.path, read)]
        return [tweet for tweet in not_deleted(workspace, tweets) if tweet.text not in scored]

    return splits, learnable(links, readers.read_links), learnable(pos, readers.read_pos)


def _splits(workspace: Workspace, dumps: Sequence[Dump]) -> Splits:
    splits = dealt(workspace, dumps, partial(_read_typed, workspace)).without_small_dev()
    if not any(tweet.mentions for tweet in splits.train):
        raise DlocrlError(
            "inbox/entity_labels has no entity to learn from. Files named dev* and test* are only scored."
        )
    return splits


def _read_typed(workspace: Workspace, path: Path) -> list[LabelledTweet]:
    return [
        replace(tweet, mentions=tuple(replace(m, kind=m.kind.strip().lower()) for m in tweet.mentions))
        for tweet in read_checked(workspace, path, readers.read_typed)
    ]


def _score(knowledge_dir: Path, model_dir: Path, tweets: Sequence[LabelledTweet]) -> Metrics:
    from dlocrl_models.entities.evaluation import evaluate
    from dlocrl_models.entities.tagger import EntityTagger

    return evaluate(EntityTagger.load(model_dir, knowledge_dir), tweets)


def _standing(metrics: Metrics) -> tuple[float, ...]:
    return metrics["typed"]["f1"], metrics["segmentation"]["f1"]
