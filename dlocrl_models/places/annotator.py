"""Tweets in, linked mentions out."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dlocrl_models.arrays import Array, offsets_of
from dlocrl_models.batches import annotate_distinct
from dlocrl_models.names.matching import span_hashes
from dlocrl_models.places.corrections import Corrections
from dlocrl_models.places.features import featurise
from dlocrl_models.places.gazetteer.tables import Gazetteer
from dlocrl_models.places.linker.candidates import Mentions, find_candidates
from dlocrl_models.places.linker.decision import Scored
from dlocrl_models.places.linker.linker import Linker, joint_evidence
from dlocrl_models.places.overrides import Overrides
from dlocrl_models.scoring import UNLINKED_KIND
from dlocrl_models.tagger.recogniser import Recogniser
from dlocrl_models.text.tokens import tokenise
from dlocrl_models.text.vectors import WordVectors, vectors_folder

CANDIDATES_KEPT = 5


class Annotator:
    """Finds the places in tweets and links them. One instance serves any number of threads."""

    def __init__(
        self,
        recogniser: Recogniser,
        linker: Linker,
        vectors: WordVectors,
        gazetteer: Gazetteer,
        overrides: Overrides | None = None,
    ) -> None:
        self.recogniser, self.linker, self.vectors = recogniser, linker, vectors
        self._corrections = Corrections(overrides or Overrides(), gazetteer)
        self.gazetteer = self._corrections.gazetteer

    @classmethod
    def load(cls, model_dir: Path, catalog_dir: Path, overrides: Overrides | None = None) -> "Annotator":
        vectors = WordVectors.load(vectors_folder(model_dir))
        return cls(
            Recogniser.load(model_dir),
            Linker.load(model_dir),
            vectors,
            Gazetteer.load(catalog_dir),
            overrides,
        )

    def annotate(self, tweets: pa.Table) -> pa.Table:
        """The mentions in a table of `text`, `lat` and `lon`. Their `row` is the tweet's position in it."""
        return annotate_distinct(self._annotate, tweets, ("lat", "lon"))

    def link(
        self, mentions: Mentions, confidence: Array | None = None, is_street: Array | None = None
    ) -> pa.Table:
        """One row of link columns for each mention. Without `confidence`, the spans are taken as certain."""
        candidates = find_candidates(mentions, self.gazetteer, self.vectors)
        if is_street is not None:
            candidates.row[is_street] = candidates.poi[is_street] = -1
        scored = self.linker.score(mentions, candidates, self.gazetteer, self.vectors)
        scored, is_pinned = self._corrections.scores(
            scored, span_hashes(mentions.tokens, mentions.first, mentions.stop)
        )
        place, _, probability = self.linker.config.decision.choose(scored)
        if confidence is not None:
            probability = self.linker.config.joint(*joint_evidence(probability, confidence).T) * (
                probability > 0
            )
        return self._link_columns(scored, place, np.where(is_pinned, 1, probability))

    def _annotate(self, texts: pa.Array, lat: Array, lon: Array) -> tuple[Array, pa.Table]:
        tokens = tokenise(texts)
        found = self.recogniser.find(featurise(tokens, lat, lon, self.vectors, self.gazetteer))
        found, is_forced = self._corrections.spans(found, tokens)
        confidence = np.where(is_forced, 1, self.recogniser.confidence(found))
        start, end = tokens.start[found.first], tokens.end[found.stop - 1]
        named, source = np.unique(found.text, return_inverse=True)
        sources, places = texts.take(named).to_pylist(), np.stack([source, start, end], axis=1).tolist()
        surface = pa.array([_with_closing_bracket(sources[at], a, b) for at, a, b in places], pa.string())
        end = start + pc.utf8_length(surface).to_numpy()
        by_kind = dict(zip(self.recogniser.config.shape.kinds, found.by_kind.T, strict=True))
        is_street = by_kind[UNLINKED_KIND] == found.by_kind.max(axis=1)
        area_share = by_kind["area"] / (by_kind["area"] + by_kind["venue"] + 1e-6)
        mentions = Mentions(
            tokens, found.text, found.first, found.stop, lat[found.text], lon[found.text], surface, area_share
        )
        links = self.link(mentions, confidence, is_street & ~is_forced)
        spans = {
            "char_start": start,
            "char_end": end,
            "mention": surface,
            "confidence": confidence.astype(np.float32),
        }
        return found.text, pa.table(spans | dict(zip(links.column_names, links.columns, strict=True)))

    def _link_columns(self, scored: Scored, place: Array, probability: Array) -> pa.Table:
        pois, mention = self.gazetteer.pois, np.arange(len(place))
        chosen = scored.poi[mention, place]
        is_linked = probability >= self.linker.config.decision.threshold
        namesakes = scored.is_full_name & (scored.poi >= 0)
        is_ambiguous = ~is_linked & (namesakes.sum(axis=1) > 1)
        linked = pois.select(["poi_id", "name", "category", "lat", "lon"]).take(
            pa.array(chosen, mask=~is_linked)
        )
        # The likeliest namesake gives an ambiguous mention its chain.
        branded = np.where(
            is_linked, chosen, scored.poi[mention, (namesakes * (1 + scored.score)).argmax(axis=1)]
        )
        status = pa.array(["nil", "ambiguous", "linked"]).take(is_ambiguous + 2 * is_linked)
        return pa.table(
            {
                "link_status": status,
                "poi_id": linked["poi_id"],
                "poi_name": linked["name"],
                "category": linked["category"],
                "lat": linked["lat"],
                "lon": linked["lon"],
                "link_confidence": pa.array(probability.astype(np.float32), mask=~is_linked),
                "chain": pois["chain"].take(pa.array(branded, mask=~(is_linked | is_ambiguous))),
                "candidates": self._ranked_candidates(scored, place, probability),
                "is_changed_by_geopl": place != scored.score.argmax(axis=1),
            }
        )

    def _ranked_candidates(self, scored: Scored, place: Array, probability: Array) -> pa.Array:
        """The chosen candidate first; the others share what probability it leaves, by their scores."""
        is_chosen = np.arange(scored.poi.shape[1]) == place[:, None]
        others = scored.score / np.maximum(1 - scored.score[is_chosen], 1e-4)[:, None]
        others = np.minimum(
            np.minimum(others * (1 - probability[:, None]), scored.score), probability[:, None]
        )
        shares = np.where(is_chosen, probability[:, None], others)
        order = np.argsort(-(scored.score + 2 * is_chosen), axis=1, kind="stable")[:, :CANDIDATES_KEPT]
        poi, score, shares = (
            np.take_along_axis(table, order, 1) for table in (scored.poi, scored.score, shares)
        )
        held = poi >= 0
        names = [
            pc.take(self.gazetteer.pois[name], poi[held]).combine_chunks() for name in ("poi_id", "name")
        ]
        fields = [*names, score[held].astype(np.float32), shares[held].astype(np.float32)]
        items = pa.StructArray.from_arrays(fields, ["poi_id", "poi_name", "score", "probability"])
        return pa.ListArray.from_arrays(offsets_of(held.sum(axis=1)).astype(np.int32), items)


def _with_closing_bracket(text: str, start: int, end: int) -> str:
    """The span's text, with the bracket that "Changi Airport (SIN)" tends to be found without."""
    is_open = text.startswith(")", end) and text.count("(", start, end) > text.count(")", start, end)
    return text[start : end + is_open]
