"""Tweets in, typed entities out."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from msgspec import Struct

from dlocrl_models.arrays import Array
from dlocrl_models.batches import annotate_distinct
from dlocrl_models.calibration import Logistic, log_odds
from dlocrl_models.entities.candidates import span_ids
from dlocrl_models.entities.forest import Forest
from dlocrl_models.entities.knowledge import KnowledgeBase
from dlocrl_models.entities.lexicon import Lexicon, TextOnly
from dlocrl_models.entities.linker import EntityLinker
from dlocrl_models.entities.name_vectors import NO_NAME_VECTORS
from dlocrl_models.entities.paper.decision import Decider
from dlocrl_models.entities.paper.pos import PosTagger
from dlocrl_models.entities.paper.proposals import Proposer
from dlocrl_models.entities.span_tagger import SpanTagger
from dlocrl_models.entities.titles import titles_of, usual_entities
from dlocrl_models.entities.usage import written
from dlocrl_models.storage import load_network, read_json, save_network
from dlocrl_models.tagger.features import Inputs
from dlocrl_models.tagger.recogniser import Recogniser, RecogniserShape
from dlocrl_models.tagger.spans import best_spans
from dlocrl_models.text.usage import WordUsage
from dlocrl_models.text.vectors import VECTORS_FOLDER, WordVectors, vectors_folder

TRANSFORMER_FOLDER = "transformer"
# Millions of names match most words, so a tweet has many more matches here than places.
_TWEETS_AT_ONCE = 4_000


class Found(NamedTuple):
    """Ranges of tokens in order. `entity` is the knowledge base's, or `ABSENT`."""

    text: Array
    first: Array
    stop: Array
    kind: Array
    confidence: Array
    entity: Array


class PaperStages(NamedTuple):
    pos: PosTagger
    decider: Decider


class _Config(Struct, frozen=True):
    """`calibration` is that of the paper's stages. The tagger's own is saved with it."""

    types: tuple[str, ...]
    calibration: Logistic = Logistic()
    reads_knowledge: bool = True


@dataclass(frozen=True)
class EntityTagger:
    """One instance serves any number of threads.

    `knowledge` gives the titles. It is also the lexicon's, unless the tagger was trained without one.
    """

    lexicon: Lexicon
    spans: SpanTagger
    knowledge: KnowledgeBase
    linker: EntityLinker | None = None
    paper: PaperStages | None = None

    def annotate(self, tweets: pa.Table) -> pa.Table:
        """The entities in a table with a `text` column. Their `row` is the tweet's position in it."""
        return annotate_distinct(self._annotate, tweets, at_once=_TWEETS_AT_ONCE)

    def _annotate(self, texts: pa.Array) -> tuple[Array, pa.Table]:
        inputs = self.lexicon.read_texts(texts)
        found, tokens = self._find(texts, inputs), inputs.tokens
        return found.text, pa.table(
            {
                "char_start": tokens.start[found.first],
                "char_end": tokens.end[found.stop - 1],
                "mention": pa.array(written(texts.to_pylist(), tokens, found.first, found.stop), pa.string()),
                "type": pa.array(self.lexicon.kinds, pa.string()).take(found.kind),
                "kb_title": titles_of(self.knowledge, found.entity),
                "confidence": found.confidence.astype(np.float32),
            }
        )

    def _find(self, texts: pa.Array, inputs: Inputs) -> Found:
        if self.linker and self.paper:
            proposals = Proposer(self.lexicon, self.linker, self.paper.pos, self.spans).propose(texts, inputs)
            row, kind, confidence = self.paper.decider.decide(proposals)
            kept = proposals.take(row)
            return Found(kept.text, kept.first, kept.stop, kind, confidence, kept.entity)
        config = self.spans.recogniser.config
        text, first, stop, by_kind = best_spans(
            self.spans.cased(texts, inputs, config.threshold), config.threshold
        )
        if self.linker:
            entity = self.linker.choose(texts, inputs, self.lexicon, span_ids(first, stop))
        else:
            entity = usual_entities(self.knowledge, inputs.tokens, first, stop)
        confidence = config.calibration(log_odds(by_kind.max(axis=1)))
        return Found(text, first, stop, by_kind.argmax(axis=1), confidence, entity)

    def save(self, folder: Path) -> None:
        parts: dict[str, Any] = {"usage": self.lexicon.usage, "name_vectors": self.lexicon.name_vectors}
        arrays, calibration = {}, Logistic()
        if self.linker:
            parts |= self.linker._asdict()
        if self.paper:
            segmenter, arrays["svm"], calibration = self.paper.decider
            parts |= {"pos": self.paper.pos, "segmenter": segmenter}
        for name, part in parts.items():
            arrays |= {f"{name}.{field}": np.ascontiguousarray(a) for field, a in part._asdict().items()}
        reads_knowledge = len(self.lexicon.knowledge.texts) > 0
        save_network(folder, "entities", arrays, _Config(self.lexicon.types, calibration, reads_knowledge))
        self.lexicon.vectors.save(folder / VECTORS_FOLDER)
        self.spans.recogniser.save(folder)
        if self.spans.transformer:
            self.spans.transformer.save(folder / TRANSFORMER_FOLDER)

    @classmethod
    def load(cls, model_dir: Path, knowledge_dir: Path | None = None) -> "EntityTagger":
        arrays, config = load_network(model_dir, "entities", _Config)
        recogniser = Recogniser.load(model_dir)
        knowledge = KnowledgeBase.load(knowledge_dir) if knowledge_dir else KnowledgeBase.empty()
        lexicon = Lexicon(
            recogniser.config.shape.kinds,
            WordVectors.load(vectors_folder(model_dir)),
            knowledge if config.reads_knowledge else KnowledgeBase.empty(),
            config.types,
            WordUsage(**_part(arrays, "usage")),
            NO_NAME_VECTORS._replace(**_part(arrays, "name_vectors")),
        )
        transformer = linker = paper = None
        if (folder := model_dir / TRANSFORMER_FOLDER).exists():
            from dlocrl_models.tagger.teacher import Teacher  # Importing transformers takes seconds.

            shape = read_json(folder / "teacher.json", RecogniserShape)
            transformer = Teacher.load(folder, TextOnly(lexicon.kinds, lexicon.vectors, shape.match_features))
        if _part(arrays, "choice"):
            linker = EntityLinker(*(Forest(**_part(arrays, name)) for name in EntityLinker._fields))
        if "svm" in arrays:
            decider = Decider(Forest(**_part(arrays, "segmenter")), arrays["svm"], config.calibration)
            paper = PaperStages(PosTagger(**_part(arrays, "pos")), decider)
        return cls(lexicon, SpanTagger(recogniser, transformer), knowledge, linker, paper)


def _part(arrays: Mapping[str, Array], name: str) -> dict[str, Array]:
    return {key.partition(".")[2]: values for key, values in arrays.items() if key.startswith(f"{name}.")}
