"""The whole build, in steps that are each kept in the work folder, so that a stopped build goes on."""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from base_model.catalogues import Form, first_form, gazetteer
from base_model.corpus import CITIES, SUPPLIED, Corpus
from base_model.recipe import Hyperparameters, Recipe
from base_model.teaching import TeacherHyperparameters, Teaching
from dlocrl_models.places.annotator import Annotator
from dlocrl_models.places.calibration import Outcomes, calibrated, outcomes
from dlocrl_models.places.evaluation import evaluate
from dlocrl_models.places.features import PlaceEncoder
from dlocrl_models.places.gazetteer.tables import KINDS
from dlocrl_models.places.linker.linker import Linker
from dlocrl_models.storage import write_json, written_once
from dlocrl_models.tagger.examples import Example
from dlocrl_models.tagger.features import Inputs
from dlocrl_models.tagger.recogniser import Recogniser
from dlocrl_models.tagger.trainer import with_gate
from dlocrl_models.text.vector_sources import load_vectors
from dlocrl_models.text.vectors import BASE_VECTORS, VECTORS_FOLDER, WordVectors

Cities = tuple[str, ...]
NEW_YORK: Cities = ("nyc",)
LEFT_OUT = ("melbourne", "singapore")


class Plan(Struct, frozen=True):
    """`first` screens posts for the teacher. `shared` sees only New York, and `closing` goes on from it."""

    vectors: str = "google-bert/bert-base-uncased"
    first: Hyperparameters = field(default_factory=lambda: Hyperparameters(recogniser_epochs=8))
    teacher: TeacherHyperparameters = field(default_factory=TeacherHyperparameters)
    shared: Hyperparameters = field(
        default_factory=lambda: Hyperparameters(recogniser_epochs=12, dropout=0.15)
    )
    closing: Hyperparameters = field(
        default_factory=lambda: Hyperparameters(
            recogniser_epochs=4, recogniser_rate=2e-3, taught_per_epoch=20_000
        )
    )
    span_threshold: float = 0.5
    share_lost_at_gate: float = 0.003


def without(cities: Cities, city: str) -> Cities:
    return tuple(other for other in cities if other != city)


class Build:
    def __init__(self, corpus: Corpus, plan: Plan) -> None:
        self.corpus, self.plan = corpus, plan

    def model(self, cities: Cities) -> Path:
        """The model of these cities, calibrated on each of them as a model without that city found it."""

        def write(folder: Path) -> None:
            seen = [self._outcomes(without(cities, city), city) for city in cities if city in LEFT_OUT]
            recogniser, linker = calibrated(*self._networks(cities), seen)
            with_gate(recogniser, self._gate_samples(cities), self.plan.share_lost_at_gate).save(folder)
            linker.save(folder)
            shutil.copytree(self._vectors_folder, folder / VECTORS_FOLDER)

        return self._step("model-" + "-".join(cities), write)

    def ship(self, target: Path) -> None:
        model = self.model(CITIES)
        left_out = {
            city.title(): evaluate(
                self.annotator(without(CITIES, city), city), self.corpus.supplied(SUPPLIED[city])
            )
            for city in LEFT_OUT
        }
        files = sorted(path for path in model.rglob("*") if path.is_file())
        version = "base-" + hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:8]
        shutil.copytree(model, target, ignore=shutil.ignore_patterns(VECTORS_FOLDER), dirs_exist_ok=True)
        # The base entity model reads them too, and must be rebuilt if they change.
        shutil.copytree(model / VECTORS_FOLDER, BASE_VECTORS, dirs_exist_ok=True)
        write_json(target / "model.json", {"version": version, "left_out": left_out, "plan": self.plan})

    def annotator(self, cities: Cities, city: str) -> Annotator:
        model = self.model(cities)
        return self._annotator(Recogniser.load(model), Linker.load(model), city)

    def linker(self, cities: Cities, has_attention: bool = True) -> Linker:
        chosen = replace(
            self.plan.closing, has_title_attention=has_attention, has_tips_attention=has_attention
        )
        name = "-".join(["linker" if has_attention else "unattentive_linker", *cities])
        return Linker.load(self._step(name, lambda folder: self.recipe(cities, chosen).linker().save(folder)))

    def recipe(self, cities: Cities, chosen: Hyperparameters) -> Recipe:
        return Recipe(self.corpus, cities, self.vectors, chosen)

    @cached_property
    def vectors(self) -> WordVectors:
        return WordVectors.load(self._vectors_folder)

    @cached_property
    def teaching(self) -> Teaching:
        recipe = self.recipe(NEW_YORK, self.plan.first)
        student = Recogniser.load(self._step("first", lambda folder: recipe.recogniser().save(folder)))
        return Teaching(self.corpus, recipe, student, self.vectors, self.plan.teacher)

    @cached_property
    def taught(self) -> list[Example]:
        return self.teaching.taught() if self.plan.teacher.rounds else []

    @property
    def _vectors_folder(self) -> Path:
        def write(folder: Path) -> None:
            vectors = load_vectors(self.plan.vectors, [], 0)
            WordVectors(vectors.vocabulary, vectors.table.astype(np.float16)).save(folder)

        return self._step("vectors", write)

    def _networks(self, cities: Cities) -> tuple[Recogniser, Linker]:
        def write_shared(folder: Path) -> None:
            self.recipe(NEW_YORK, self.plan.shared).recogniser(taught=self.taught).save(folder)

        def write_recogniser(folder: Path) -> None:
            shared = Recogniser.load(self._step("shared", write_shared))
            self.recipe(cities, self.plan.closing).recogniser(shared, self.taught).save(folder)

        recogniser = Recogniser.load(self._step("recogniser-" + "-".join(cities), write_recogniser))
        config = replace(recogniser.config, threshold=self.plan.span_threshold)
        return Recogniser(recogniser.weights, config), self.linker(cities)

    def _gate_samples(self, cities: Cities) -> Iterator[Inputs]:
        """Each city's prose, which the gate finds hardest, read with another city's catalogue too."""
        for city, listed in product(cities, cities):
            encoder = PlaceEncoder(
                KINDS, self.vectors, gazetteer(Form(listed), self.corpus.data, self.corpus.work)
            )
            yield encoder.inputs(
                encoder.examples([t for t in self.corpus.unlabelled(city) if "@ " not in t.text])
            )

    def _outcomes(self, cities: Cities, city: str) -> Outcomes:
        return outcomes(self._annotator(*self._networks(cities), city), self.corpus.supplied(SUPPLIED[city]))

    def _annotator(self, recogniser: Recogniser, linker: Linker, city: str) -> Annotator:
        return Annotator(
            recogniser, linker, self.vectors, gazetteer(first_form(city), self.corpus.data, self.corpus.work)
        )

    def _step(self, name: str, write: Callable[[Path], None]) -> Path:
        return written_once(self.corpus.work / name, write)
