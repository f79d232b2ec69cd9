"""The place recogniser on HarveyNER (Chen, Xu, Zhang and Huang, 2022), adapted from the base model.

    python benchmarks/harvey.py DATA_FOLDER [--seeds 3] [--work WORK_FOLDER] [--no-teacher]

It trains on the training split alone, whose names stand in for a catalogue. Dev chooses the threshold.
It is scored alone, and mixed with a transformer that is fine-tuned on the same split.
"""

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import torch
from msgspec import Struct
from msgspec.structs import replace

from dlocrl.readers import read_typed
from dlocrl.schema.catalog import LOCALITIES, POI_ALIASES, POI_TIPS, POIS
from dlocrl_models.arrays import Array
from dlocrl_models.entities.lexicon import TextOnly
from dlocrl_models.networks import weights_of, with_weights
from dlocrl_models.places.base import BASE_MODEL
from dlocrl_models.places.features import PlaceEncoder
from dlocrl_models.places.gazetteer.compile import build_gazetteer
from dlocrl_models.places.gazetteer.tables import COUNTS
from dlocrl_models.scoring import Scores, score_sets
from dlocrl_models.settings import ENTITY_TEACHER
from dlocrl_models.storage import written_once
from dlocrl_models.tagger.distillation import Mix
from dlocrl_models.tagger.examples import Encoder, Example, Label
from dlocrl_models.tagger.model import RecogniserNet
from dlocrl_models.tagger.recogniser import Recogniser
from dlocrl_models.tagger.sampling import Sampler, renamed
from dlocrl_models.tagger.spans import ROLES, best_spans
from dlocrl_models.tagger.teacher import Teacher
from dlocrl_models.tagger.trainer import as_recogniser, fit_recogniser, new_network
from dlocrl_models.text.vectors import BASE_VECTORS, WordVectors

# The first three are the base model's kinds, in its order. A river starts out as a copy of a street.
TYPES = ("point", "area", "road", "river")
KIND_AND_GROUP = (("venue", "other"), ("area", "area"), ("street", "street"), ("street", "parks"))
HOUSTON = {"lat": 29.76, "lon": -95.37}
MIX = Mix(teacher=0.5, student=0.4, outside=0.0)
THRESHOLDS = (0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55)
# What joins the parts of a long span, such as a crossing or an address.
JOINT = re.compile(r"( (?:at|and|near|between|from|to|in|on|of|@|-|/|,|& amp ;) )", re.IGNORECASE)


class Hyperparameters(Struct, frozen=True):
    epochs: int = 12
    rate: float = 3e-3
    batch_size: int = 32
    dropout: float = 0.3
    folds: int = 5
    nameless_share: float = 0.6
    new_name_share: float = 0.3
    new_part_share: float = 0.4
    teacher_epochs: int = 8
    teacher_renamed_share: float = 0.25


def read(path: Path) -> list[Example]:
    return [
        Example(t.text, tuple(Label(m.start, m.end, TYPES.index(m.kind.lower())) for m in t.mentions))
        for t in read_typed(path).tweets
    ]


def encoder_of(examples: Sequence[Example], vectors: WordVectors) -> PlaceEncoder:
    """With a catalogue of their names, each visited as often as it is labelled."""
    counts = Counter((e.text[label.start : label.end], label.kind) for e in examples for label in e.labels)
    rows = [
        {"poi_id": str(number), "name": name, "alias": name, "source": "name", "is_closed": False}
        | dict(zip(("kind", "category_group"), KIND_AND_GROUP[kind], strict=True))
        | {"prominence": 1.0, **dict.fromkeys(COUNTS, count), **HOUSTON}
        for number, ((name, kind), count) in enumerate(counts.items())
    ]
    pois, aliases = (pa.Table.from_pylist(rows, table.arrow) for table in (POIS, POI_ALIASES))
    gazetteer = build_gazetteer(pois, aliases, POI_TIPS.arrow.empty_table(), LOCALITIES.arrow.empty_table())
    return PlaceEncoder(TYPES, vectors, gazetteer)


def base_with_rivers() -> RecogniserNet:
    base = Recogniser.load(BASE_MODEL)
    tags = np.arange(len(base.weights["emission.bias"]))
    tags = np.concatenate([tags, tags[-len(ROLES) :]])
    weights: dict[str, Array] = {
        name: values[tags] if name.startswith(("emission.", "crf.")) else values
        for name, values in base.weights.items()
        if not name.startswith("gate.")
    }
    net = RecogniserNet(replace(base.config.shape, kinds=TYPES, gate_size=0))
    # A new network's transitions already forbid a street to go on as a river.
    weights["crf.transitions"] = weights["crf.transitions"][:, tags] + weights_of(net)["crf.transitions"]
    return with_weights(net, weights)


def renamer(
    examples: Sequence[Example], chosen: Hyperparameters, rng: np.random.Generator
) -> Callable[[Label, str], str]:
    """Gives another name of the type, or the same one with other parts: a new crossing of known streets."""
    names, parts = defaultdict(list), defaultdict(list)
    for name, kind in dict.fromkeys((e.text[x.start : x.end], x.kind) for e in examples for x in e.labels):
        names[kind].append(name)
        parts[kind] += JOINT.split(name)[::2] if JOINT.search(name) else []

    def other(label: Label, old: str) -> str:
        if not JOINT.search(old) or rng.random() < chosen.new_name_share:
            old = names[label.kind][rng.integers(len(names[label.kind]))] if rng.random() < 0.7 else old
        pieces, known = JOINT.split(old), parts[label.kind]
        for at in range(0, len(pieces), 2):
            if len(pieces) > 1 and rng.random() < chosen.new_part_share:
                pieces[at] = known[rng.integers(len(known))]
        return "".join(pieces)

    return other


def trained(train: Sequence[Example], vectors: WordVectors, seed: int, chosen: Hyperparameters) -> Recogniser:
    """Each fold is read with the other folds' names, or every name that it learns from would be listed."""
    torch.manual_seed(seed)
    sampler, net = Sampler(np.random.default_rng(seed), lower_case_share=0.05), base_with_rivers()
    net.dropout.p, order = chosen.dropout, sampler.some(train, len(train))
    folds = [order[number :: chosen.folds] for number in range(chosen.folds)]
    encoders = [encoder_of([e for f in folds if f is not fold for e in f], vectors) for fold in folds]
    renamers = [renamer(fold, chosen, sampler.rng) for fold in folds]

    def epoch() -> Iterator[tuple[Encoder, Sequence[Example]]]:
        for fold, encoder, other_name in zip(folds, encoders, renamers, strict=True):
            kept = [e for e in fold if e.labels or sampler.rng.random() < chosen.nameless_share]
            yield encoder, sampler.varied([*kept, *(renamed(e, other_name) for e in fold if e.labels)])

    fit_recogniser("HarveyNER", net, epoch, chosen.epochs, sampler.rng, chosen.rate, chosen.batch_size)
    return as_recogniser(net)


def write_teacher(folder: Path, train: Sequence[Example], encoder: TextOnly, chosen: Hyperparameters) -> None:
    """It reads only the text, so that it errs differently from the recogniser."""
    torch.manual_seed(0)
    sampler = Sampler(np.random.default_rng(0), lower_case_share=0.03)
    distinct = list({example.text: example for example in train}.values())
    named, nameless = ([e for e in distinct if bool(e.labels) == has] for has in (True, False))
    other_name = renamer(distinct, chosen, sampler.rng)

    def epoch() -> list[Example]:
        drawn = [
            renamed(e, other_name) if sampler.rng.random() < chosen.teacher_renamed_share else e
            for e in named
        ]
        return sampler.varied([*drawn, *sampler.some(nameless, len(named) // 2)])

    teacher = Teacher.pretrained(ENTITY_TEACHER, encoder, new_network(encoder))
    teacher.fit(epoch, chosen.teacher_epochs, sampler.rng)
    teacher.save(folder)


def typed_scores(
    examples: Sequence[Example], recogniser: Recogniser, encoder: Encoder, taught: Array | None
) -> list[Scores]:
    """At each of `THRESHOLDS`. `taught` holds the teacher's emissions."""
    inputs, floor = encoder.inputs(examples), min(THRESHOLDS)
    likely = (
        recogniser.likely_spans(inputs, floor)
        if taught is None
        else MIX.spans(taught, recogniser, inputs, floor)
    )
    gold = {(row, *label[:3]) for row, example in enumerate(examples) for label in example.labels}
    scores = []
    for threshold in THRESHOLDS:
        text, first, stop, by_kind = best_spans(likely, threshold)
        columns = text, inputs.tokens.start[first], inputs.tokens.end[stop - 1], by_kind.argmax(axis=1)
        scores.append(score_sets(set(zip(*(column.tolist() for column in columns), strict=True)), gold))
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=3, help="of the recogniser; all share one teacher")
    parser.add_argument("--work", type=Path, help="keeps the teacher")
    parser.add_argument("--no-teacher", action="store_true")
    arguments, vectors, chosen = parser.parse_args(), WordVectors.load(BASE_VECTORS), Hyperparameters()
    train, dev, test = (read(arguments.data / "harveyner" / f"{s}.bio") for s in ("train", "dev", "test"))
    encoder, seen = encoder_of(train, vectors), {example.text for example in train}
    splits = {"dev": dev, "test": test, "test without repeats": [e for e in test if e.text not in seen]}
    systems: dict[str, dict[str, Array]] = {"Recogniser alone": {}}
    if not arguments.no_teacher:
        with TemporaryDirectory() as scratch:
            text_only, folder = TextOnly(TYPES, vectors), (arguments.work or Path(scratch)) / "harvey-teacher"
            written_once(folder, lambda part: write_teacher(part, train, text_only, chosen))
            teacher = Teacher.load(folder, text_only)
        systems["With the transformer"] = {
            name: teacher.emissions(split, text_only.inputs(split)) for name, split in splits.items()
        }
    runs = defaultdict(list)
    for seed in range(arguments.seeds):
        recogniser = trained(train, vectors, seed, chosen)
        for system, taught in systems.items():
            by_split = {
                name: typed_scores(split, recogniser, encoder, taught.get(name))
                for name, split in splits.items()
            }
            best = np.argmax([scores["f1"] for scores in by_split["dev"]])
            for name, scores in by_split.items():
                runs[f"{system}, {name}, {len(splits[name]):,} tweets"].append(scores[best])
    for title, scores in runs.items():
        means = (f"{key} {np.mean([s[key] for s in scores]):.1f}" for key in ("precision", "recall", "f1"))
        print(f"{title}:", ", ".join(means), [s["f1"] for s in scores])


if __name__ == "__main__":
    main()
