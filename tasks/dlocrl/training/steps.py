"""The steps of a training run. Each can be its own task: they share only the run's folder."""

import filecmp
import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from dlocrl.errors import DlocrlError
from dlocrl.store.history import recorded
from dlocrl.training.labels import Splits, read_label_file, read_splits
from dlocrl.training.planning import KIND, Run, plan_training
from dlocrl.workspace import Workspace
from dlocrl_models.labels import LabelledTweet
from dlocrl_models.settings import SourceError

if TYPE_CHECKING:
    from dlocrl_models.evaluation import Metrics
    from dlocrl_models.training import Training

logger = logging.getLogger(__name__)

MOST_UNLABELLED_TWEETS = 60_000
# With fewer, luck would choose the best epoch and the better model, so held-out weak labels do instead.
FEWEST_DEV_MENTIONS = 15
_RECOGNISER, _BOTH = "recogniser", "model"


def train(workspace: Workspace, force: bool = False) -> str | None:
    """The new model's version, or None if there was nothing to do or the new model was worse."""
    with workspace.lock("train"):
        run = plan_training(workspace, force)
        if run is None:
            return None
        train_recogniser(workspace, run)
        train_linker(workspace, run)
        return evaluate_and_promote(workspace, run)


def train_recogniser(workspace: Workspace, run: str) -> None:
    named = Run.named(workspace, run)
    _step(
        named,
        _RECOGNISER,
        lambda training, folder: training.write_recogniser(folder, named.folder / "lessons.json"),
    )


def train_linker(workspace: Workspace, run: str) -> None:
    def add_linker(training: "Training", folder: Path) -> None:
        shutil.copytree(_finished(Run.named(workspace, run), _RECOGNISER), folder, dirs_exist_ok=True)
        training.write_linker(folder)

    _step(Run.named(workspace, run), _BOTH, add_linker)


def evaluate_and_promote(workspace: Workspace, run: str) -> str | None:
    """Publish the new model if it is no worse on dev than the current one, on the same catalogue."""
    named, models = Run.named(workspace, run), workspace.models
    with (
        workspace.lock("train"),
        recorded(workspace, "train") as record,
        workspace.scratch("model") as scratch,
    ):
        folder = shutil.copytree(_finished(named, _BOTH), scratch / _BOTH)
        training, splits = prepare(named)
        scored = {"dev": training.dev, "test": splits.test}
        metrics = {
            name: _score(folder, named.catalog_dir, tweets) for name, tweets in scored.items() if tweets
        }
        basis = "dev" if splits.dev else "held-out weak labels, as there are too few labels for a dev set"
        for name, scores in metrics.items():
            figures = ", ".join(f"{task.replace('_', ' ')} {score['f1']}" for task, score in scores.items())
            logger.info("F1 on %s: %s", basis if name == "dev" else name, figures)
        card = {
            "settings": training.settings,
            "metrics": metrics,
            "label_source": "labels" if splits.dev else "weak",
            "labelled_tweets": {name: len(tweets) for name, tweets in vars(splits).items()},
            "catalog_version": named.catalog_version,
            "trained_at": datetime.fromtimestamp((folder / "linker.json").stat().st_mtime, UTC),
        }
        (folder / "model.json").write_bytes(msgspec.json.format(msgspec.json.encode(card)))
        with models.lock():
            current = models.current()
            new = _standing(metrics["dev"])
            old = _standing(_score(models.path(current), named.catalog_dir, training.dev)) if current else new
            # After a crash just past this point, the model is there already.
            if current and filecmp.cmp(
                models.path(current) / "model.json", folder / "model.json", shallow=False
            ):
                version: str | None = current
            else:
                version = models.publish(folder) if new >= old else None
            named.record_attempt()
        record.summary = (
            f"Promoted model {version}, with F1 {new[0]} on {basis}."
            if version
            else f"Kept model {current}: its F1 is {old[0]} on {basis}, and the new one's is {new[0]}."
        )
        logger.info("%s", record.summary)
        workspace.end_run(KIND, run)
    return version


def evaluate(workspace: Workspace, labels_path: Path) -> "Metrics":
    """The current model and catalogue, with the user's overrides, as the nightly run would use them."""
    from dlocrl.loading import load_annotator
    from dlocrl_models import evaluation

    model, catalog = workspace.models.current(), workspace.catalogs.current()
    if model is None or catalog is None:
        raise DlocrlError("There is no model to evaluate. Run `dlocrl catalog` and `dlocrl train` first.")
    catalog_dir = workspace.catalogs.path(catalog)
    tweets = read_label_file(workspace, labels_path, catalog_dir)
    if not tweets:
        raise DlocrlError(f"{labels_path.name} holds no labelled tweets.")
    return evaluation.evaluate(load_annotator(workspace, catalog, model), tweets)


def _step(run: Run, name: str, write: Callable[["Training", Path], None]) -> None:
    workspace = run.workspace
    with workspace.lock("train"):
        if (run.folder / name).exists():
            return
        with recorded(workspace, "train") as record, workspace.scratch(name) as scratch, _named_sources():
            (scratch / name).mkdir()
            write(prepare(run)[0], scratch / name)
            (scratch / name).rename(run.folder / name)
            record.summary = "Trained the recogniser." if name == _RECOGNISER else "Trained the linker."


@contextmanager
def _named_sources() -> Iterator[None]:
    try:
        yield
    except SourceError as error:
        raise DlocrlError(f"{error} See [training] in dlocrl.toml.") from error


def _finished(run: Run, name: str) -> Path:
    if not (run.folder / name).exists():
        raise DlocrlError(f"Training run {run.name} has no {name} yet, or has already ended. Train again.")
    return run.folder / name


def prepare(run: Run) -> tuple["Training", Splits]:
    # PyTorch takes seconds to import, which a run with nothing to do should not pay.
    from dlocrl.store.sampling import unlabelled_tweets
    from dlocrl_models.training import Training
    from dlocrl_models.weak.city import City

    workspace, settings = run.workspace, run.workspace.settings.training
    splits = read_splits(workspace, run.label_dumps(), run.catalog_dir)
    if sum(len(tweet.mentions) for tweet in splits.dev) < FEWEST_DEV_MENTIONS:
        splits = Splits([*splits.train, *splits.dev], [], splits.test)
    labelled = {tweet.text for split in vars(splits).values() for tweet in split}
    rows = unlabelled_tweets(workspace, MOST_UNLABELLED_TWEETS, settings.seed).to_pylist()
    tweets = [
        LabelledTweet(r["tweet_id"], r["text"], (), r["lat"], r["lon"])
        for r in rows
        if r["text"] not in labelled
    ]
    # A path in the settings is relative to the workspace, wherever the command runs.
    paths = {
        name: workspace.root / Path(getattr(settings, name)).expanduser() for name in ("vectors", "teacher")
    }
    settings = msgspec.structs.replace(
        settings, **{name: str(path) for name, path in paths.items() if path.exists()}
    )
    with workspace.catalogs.lock():
        training = Training(splits.train, splits.dev, City.load(run.catalog_dir, tweets), settings)
    if not training.dev:
        raise DlocrlError("There is nothing to learn from. Add labels, or venues with ordinary names.")
    return training, splits


def _score(model_dir: Path, catalog_dir: Path, tweets: Sequence[LabelledTweet]) -> "Metrics":
    from dlocrl_models import evaluation
    from dlocrl_models.annotator import Annotator

    return evaluation.evaluate(Annotator.load(model_dir, catalog_dir), tweets)


def _standing(metrics: "Metrics") -> tuple[float, ...]:
    """End-to-end F1 where links are labelled, and then recognition F1."""
    tasks = [task for task in ("end_to_end",) if task in metrics and metrics[task]["gold"]]
    return tuple(metrics[task]["f1"] for task in (*tasks, "recognition"))
