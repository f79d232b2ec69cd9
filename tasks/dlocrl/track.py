"""A track is one thing to find in tweets. The stages, DAGs and commands do the same for each."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import pyarrow as pa

from dlocrl.errors import DlocrlError
from dlocrl.lake.deletions import Deletions
from dlocrl.lake.inbox import Dump
from dlocrl.lake.registry import Shelves
from dlocrl.schema.store import Output
from dlocrl.validation.gate import SuiteResult
from dlocrl.workspace import InboxName, Workspace
from dlocrl_models.labels import LabelledTweet

NO_REFERENCE = "none"
CARD = "model.json"
Metrics = dict[str, dict[str, float]]
"""For each task, its precision, recall, `f1` and number of `gold` mentions."""
Annotate = Callable[[pa.Table], pa.Table]
"""From a table of `text`, `lat` and `lon` to the output's columns, and the `row` that each is from."""


@dataclass(frozen=True)
class Build:
    """What a build is given. It writes its checked tables to `folder`."""

    workspace: Workspace
    dumps: Mapping[InboxName, list[Dump]]
    folder: Path
    current: Path | None
    accept_drift: bool
    suites: list[SuiteResult]


class Built(NamedTuple):
    contents: str
    """Such as "1,200 places"."""
    alerts: Sequence[str] = ()
    deletions_revision: int = 0


@dataclass(frozen=True)
class Reference:
    """The names that a track links to: the catalogue, or the knowledge base."""

    kind: str
    noun: str
    inboxes: tuple[InboxName, ...]
    build: Callable[[Build], Built]
    settings: Callable[[Workspace], object] = lambda workspace: None
    """Whatever else a build depends on, as values that JSON can hold."""
    previews: Mapping[InboxName, Callable[[Workspace, Path], None]] = field(default_factory=dict)
    """For some inboxes, a quick look at a file's start, which raises what a build would refuse it for."""
    lacks_corrections: Callable[[Workspace], bool] = lambda workspace: False
    """Whether the user has made corrections that only a new build applies."""
    needs_every_file: bool = False
    """Whether a build waits while any file is still arriving."""
    reads_current: bool = False
    """Whether a build is given the current version, to keep its ids."""
    erase: Callable[[Path, Path, Deletions], list[str] | None] | None = None
    """Copy a version to a new folder without the deleted posts, and return the ids withdrawn with them.
    None, and no copy, if it holds no such post."""
    is_optional: bool = False
    """Whether the model can do without it. Its version is then `NO_REFERENCE`, with an absent folder."""
    format: int = 1

    @property
    def folders(self) -> str:
        return " or ".join(f"inbox/{name}" for name in self.inboxes)


@dataclass(frozen=True)
class Training:
    """What each step of training is given. `cache` is local, and lasts for the run."""

    workspace: Workspace
    reference_dir: Path
    dumps: Mapping[InboxName, list[Dump]]
    cache: Path
    draw_sample: Callable[[], list[LabelledTweet]]

    @cached_property
    def unlabelled(self) -> list[LabelledTweet]:
        return self.draw_sample()


class Step(NamedTuple):
    name: str
    write: Callable[[Training, Path], Sequence[LabelledTweet]]
    """Add to the folder of the steps before, and return the labelled tweets that were learnt from."""


class Holdout(NamedTuple):
    """The tweets that a new model is scored on. `basis` describes `dev`, which decides the promotion."""

    dev: Sequence[LabelledTweet]
    test: Sequence[LabelledTweet]
    basis: str
    card: Mapping[str, Any]


class BuiltIn(NamedTuple):
    """A model that comes with the package, and is current while the workspace has none of its own."""

    version: str
    folder: Path
    card: Mapping[str, Any]


@dataclass(frozen=True)
class Model:
    kind: str
    noun: str
    inboxes: tuple[InboxName, ...]
    settings: Callable[[Workspace], object]
    """Whatever training depends on besides the labels, as values that JSON can hold."""
    steps: tuple[Step, ...]
    holdout: Callable[[Training], Holdout]
    read_labels: Callable[[Workspace, Path, Path], list[LabelledTweet]]
    """From a label file and the reference's folder."""
    load: Callable[[Path, Path, Any], Annotate]
    """From the model's folder, the reference's, and the corrections."""
    score: Callable[[Path, Path, Any, Sequence[LabelledTweet]], Metrics]
    """From the same, and labelled tweets."""
    deciding_tasks: tuple[str, ...]
    """Two models are ordered by their F1 on the first of these that differs."""
    profile: Callable[[Path], Any]
    """What the model depends on in the reference's folder, as values that JSON can hold."""
    profile_change: Callable[[Any, Any, float], str | None]
    """Why to train again, from the profiles then and now and `retrain_share`."""
    mistakes: Callable[[Path, Path, Any, Sequence[LabelledTweet]], Sequence[Mapping[str, Any]]] | None = None
    """From what `score` is given, each disagreement with the labels."""
    describe_scores: Callable[[Mapping[str, Metrics]], list[str]] = lambda metrics: []
    """Sentences for `status` and the report, from the scores of each split."""
    missing_input: Callable[[Workspace], str | None] = lambda workspace: None
    """Why there is nothing to train on."""
    is_rival: Callable[[Workspace, Mapping[str, Any]], bool] = lambda workspace, card: True
    """Whether a new model must match the one with this card."""
    is_worse: Callable[[Path, Path, Path, Sequence[LabelledTweet]], bool] | None = None
    """From the new model's folder, the old one's, the reference's, and dev. By default, a lower F1."""
    built_in: Callable[[], BuiltIn] | None = None
    module: str | None = None
    """A slow import that `load` needs, to be done beside other work."""
    format: int = 1
    """A kept model of another format cannot be run."""


class Versions(msgspec.Struct, frozen=True):
    reference: str
    model: str


@dataclass(frozen=True)
class Track:
    name: str
    output: Output
    reference: Reference
    model: Model
    is_optional: bool = False
    """Whether a workspace may do without it."""
    is_switched_on: Callable[[Workspace, bool], bool] = lambda workspace, has_own_model: True
    """Whether its model, the workspace's own or else the built-in one, is to run."""
    corrections: Callable[[Workspace, Path], tuple[Any, str]] | None = None
    """The user's corrections as values that JSON can hold, and their fingerprint, which is empty for none."""
    on_deletion: tuple[Callable[[Workspace, Deletions], None], ...] = field(default=())
    """Each removes deleted posts from files that the track keeps outside the store."""

    def current_reference(self, shelves: Shelves) -> str | None:
        return shelves[self.reference.kind].current or (NO_REFERENCE if self.reference.is_optional else None)

    def current_model(self, shelves: Shelves) -> str | None:
        shelf = shelves[self.model.kind]
        if (artifact := shelf.find(shelf.current)) and artifact.format == self.model.format:
            return artifact.version
        return self.model.built_in().version if self.model.built_in else None

    def current(self, workspace: Workspace, shelves: Shelves | None = None) -> Versions | None:
        """None until there are both a model and its catalogue or knowledge base, and while switched off."""
        shelves = workspace.lake.registry.shelves() if shelves is None else shelves
        reference, model = self.current_reference(shelves), self.current_model(shelves)
        if reference and model and self.is_switched_on(workspace, self._built_in(model) is None):
            return Versions(reference, model)
        return None

    def is_active(self, workspace: Workspace, shelves: Shelves) -> bool:
        """Whether tweets count as waiting for it."""
        return not self.is_optional or bool(self.current(workspace, shelves))

    def is_in_use(self, workspace: Workspace) -> bool:
        """False for an optional track that has no input and does not run, which no message should mention."""
        inboxes = (*self.reference.inboxes, *self.model.inboxes)
        return (
            not self.is_optional or any(map(workspace.inbox_files, inboxes)) or bool(self.current(workspace))
        )

    def required(self, workspace: Workspace) -> Versions:
        if versions := self.current(workspace):
            return versions
        advice = self.model.missing_input(workspace) or "Run `dlocrl train`."
        if not self.is_switched_on(workspace, False):
            raise DlocrlError(f"There is no {self.model.noun} in use. {advice}")
        if self.current_reference(workspace.lake.registry.shelves()):
            raise DlocrlError(f"There is no {self.model.noun} yet. {advice}")
        reference = self.reference
        raise DlocrlError(
            f"There is no {reference.noun} yet. Fill {reference.folders}, and run `dlocrl {reference.kind}`."
        )

    def model_dir(self, workspace: Workspace, version: str) -> Path:
        built_in = self._built_in(version)
        return built_in.folder if built_in else workspace.lake.registry.folder(self.model.kind, version)

    def reference_dir(self, workspace: Workspace, version: str | None = None) -> Path:
        registry = workspace.lake.registry
        version = version or self.current_reference(registry.shelves())
        if version == NO_REFERENCE:
            return workspace.lake.local / NO_REFERENCE
        return registry.folder(self.reference.kind, version)

    def card(self, workspace: Workspace) -> Mapping[str, Any]:
        """The current model's settings and scores. Empty if there is none."""
        registry = workspace.lake.registry
        if (version := self.current_model(registry.shelves())) is None:
            return {}
        if built_in := self._built_in(version):
            return built_in.card
        return dict(json.loads((registry.location(self.model.kind, version) / CARD).read_bytes()))

    def read_corrections(self, workspace: Workspace, versions: Versions) -> tuple[Any, str]:
        if self.corrections is None:
            return None, ""
        return self.corrections(workspace, self.reference_dir(workspace, versions.reference))

    def load(self, workspace: Workspace, versions: Versions, corrections: Any) -> Annotate:
        folders = self.model_dir(workspace, versions.model), self.reference_dir(workspace, versions.reference)
        return self.model.load(*folders, corrections)

    def _built_in(self, version: str) -> BuiltIn | None:
        built_in = self.model.built_in() if self.model.built_in else None
        return built_in if built_in and built_in.version == version else None
