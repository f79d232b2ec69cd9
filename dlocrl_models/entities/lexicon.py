"""What the knowledge base and ordinary usage say about each run of tokens, as the tagger reads it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dlocrl_models.arrays import Array, columns, named_columns, owners, values_of
from dlocrl_models.entities.knowledge import KnowledgeBase, type_flags
from dlocrl_models.entities.name_vectors import NO_NAME_VECTORS
from dlocrl_models.entities.usage import capital_shares, count_in
from dlocrl_models.names.matching import find_matches, span_hashes
from dlocrl_models.tagger.examples import Encoder, Example
from dlocrl_models.tagger.features import Inputs, describe_words, spellings
from dlocrl_models.text import tokens as shapes
from dlocrl_models.text.characters import Texts
from dlocrl_models.text.hash_index import new_index
from dlocrl_models.text.tokens import Tokens, is_capitalised, tokenise
from dlocrl_models.text.usage import WordUsage

_SENSES_TYPED = 6


@dataclass(frozen=True)
class TextOnly(Encoder):
    """What the teacher reads. It sees no knowledge base, so its labels hold for any."""

    match_feature_count: int = 1

    def inputs(self, examples: Sequence[Example]) -> Inputs:
        tokens = tokenise([example.text for example in examples])
        words = tokens.words
        return Inputs(
            tokens,
            self.vectors,
            self.vectors.split(words.codes, words.offsets),
            word_features=np.zeros((len(words.shape), 1), np.float32),
            spellings=spellings(words),
            matches=find_matches(tokens, new_index(0)),
            match_features=np.zeros((0, self.match_feature_count), np.float32),
        )


@dataclass(frozen=True)
class Lexicon(Encoder):
    """`types` are those of the knowledge base that the model was trained on. Others are ignored."""

    knowledge: KnowledgeBase
    types: tuple[str, ...]
    usage: WordUsage
    name_vectors: WordUsage = NO_NAME_VECTORS

    def inputs(self, examples: Sequence[Example]) -> Inputs:
        return self.read_texts([example.text for example in examples])

    def read_texts(self, texts: Texts) -> Inputs:
        return self.read(tokenise(texts))

    def read(self, tokens: Tokens) -> Inputs:
        words, matches = tokens.words, find_matches(tokens, self.knowledge.dictionary.hash_index)
        pieces = self.vectors.split(words.codes, words.offsets)
        names, name = np.unique(matches.alias, return_inverse=True)
        match_features = named_columns(
            span=self.span_features(tokens, matches.first, matches.stop),
            spacing=self.spacing_features(tokens, matches.first, matches.stop, matches.alias),
            is_outermost=matches.is_outermost,
            uncovered_share=2 * (1 - matches.coverage),
            name=self.name_features(names)[name],
            types=self.name_types(names)[name],
            vector=self.name_vectors.of(span_hashes(tokens, matches.first, matches.stop)),
        )
        word_features = columns(
            describe_words(words, pieces, self.usage), self.name_vectors.of(words.key_hash)
        )
        return Inputs(tokens, self.vectors, pieces, word_features, spellings(words), matches, match_features)

    def span_features(self, tokens: Tokens, first: Array, stop: Array) -> Array:
        """How the span is written here, and how it usually is."""
        words, word = tokens.words, tokens.word
        word_count = np.maximum(count_in((words.shape != shapes.PUNCTUATION)[word], first, stop), 1)
        opening, closing = word[first], word[stop - 1]
        return named_columns(
            is_one_word=word_count == 1,
            words=np.minimum(word_count, 6) / 3,
            has_punctuation=word_count < stop - first,
            letters=np.minimum(count_in(words.key_length[word], first, stop), 30) / 10,
            capitalised_share=count_in(is_capitalised(words.shape)[word], first, stop) / word_count,
            opens_with_capital=is_capitalised(words.shape[opening]),
            closes_with_capital=is_capitalised(words.shape[closing]),
            is_upper_case=words.shape[opening] == shapes.UPPER_CASE,
            is_number=words.shape[opening] == shapes.NUMBER,
            is_hashtag=words.marker[opening] == shapes.HASHTAG,
            is_handle=words.marker[opening] == shapes.HANDLE,
            has_inner_tag=count_in((words.marker != shapes.PLAIN)[word], first + 1, stop) > 0,
            capitalised_share_of_tweet=capital_shares(tokens)[owners(tokens.offsets)[first]],
            usage=self.usage.of(span_hashes(tokens, first, stop)),
        )

    def spacing_features(self, tokens: Tokens, first: Array, stop: Array, name: Array) -> Array:
        """Matching ignores spaces, which suits "#NewYork" but lets "a round" match "around"."""
        written = count_in((tokens.words.shape != shapes.PUNCTUATION)[tokens.word], first, stop)
        known = self.knowledge.dictionary.word_count[name]
        return named_columns(has_more_words=written > known, has_fewer_words=written < known)

    def name_features(self, names: Array) -> Array:
        dictionary = self.knowledge.dictionary
        return named_columns(
            link_and_capitalisation_probability=dictionary.probabilities[names],
            senses=np.log(dictionary.offsets[names + 1] - dictionary.offsets[names]) / 2,
            likeliest_sense=self.sense_features(dictionary.offsets[names]),
        )

    def sense_features(self, senses: Array) -> Array:
        dictionary, entities = self.knowledge.dictionary, self.knowledge.entities
        entity = dictionary.entity[senses]
        return named_columns(
            flags=self.knowledge.sense_flags(senses),
            anchors=dictionary.anchors[senses] / 4,
            commonness=dictionary.commonness[senses],
            inlinks_views_and_names=entities.popularity[entity] / (4, 4, 2),
            types=np.log1p(entities.type_offsets[entity + 1] - entities.type_offsets[entity]),
        )

    def name_types(self, names: Array) -> Array:
        """The types of each name's likeliest few senses together."""
        offsets = self.knowledge.dictionary.offsets
        return self._types(offsets[names], np.minimum(offsets[names + 1], offsets[names] + _SENSES_TYPED))

    def sense_types(self, senses: Array) -> Array:
        return self._types(senses, senses + 1)

    def _types(self, starts: Array, stops: Array) -> Array:
        entities, entity = self.knowledge.entities, self.knowledge.dictionary.entity
        return type_flags(entities, entity, starts, stops, self._type_columns, len(self.types))

    @cached_property
    def _type_columns(self) -> Array:
        return self.knowledge.type_columns(self.types)


def common_types(knowledge: KnowledgeBase, names: Array, most: int) -> tuple[str, ...]:
    """The commonest types among the likeliest senses of these names."""
    entities = knowledge.entities
    entity = knowledge.dictionary.entity[knowledge.dictionary.offsets[names]]
    counts = np.bincount(entities.types[values_of(entities.type_offsets, entity)])
    commonest = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), most)]
    return tuple(knowledge.type_names[at] for at in commonest)
