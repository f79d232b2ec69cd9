"""Entity linking learnt from labels: random forests score each pair of n-gram and candidate entity."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dlocrl_models.arrays import Array, compiled, named_columns, owners
from dlocrl_models.entities import usage
from dlocrl_models.entities.candidates import Candidates, find_candidates, span_ids
from dlocrl_models.entities.forest import Forest, fit_forest
from dlocrl_models.entities.hyperparameters import Hyperparameters
from dlocrl_models.entities.knowledge import KnowledgeBase
from dlocrl_models.entities.lexicon import Lexicon
from dlocrl_models.entities.titles import LEAST_PROBABILITY
from dlocrl_models.labels import LabelledTweet
from dlocrl_models.tagger.features import Inputs
from dlocrl_models.text.hash_index import ABSENT, find_all
from dlocrl_models.text.tokens import Tokens, is_capitalised, key_hashes, token_ranges, tokenise
from dlocrl_models.text.vectors import add_means

log = logging.getLogger(__name__)

LEAST_RELEVANCE = 0.3
_FEWEST_KNOWN_TITLES = 0.3


class Links(NamedTuple):
    """For each n-gram, in order of `span`, its most relevant candidate."""

    span: Array
    name: Array
    sense: Array
    relevance: Array
    features: Array
    entity: Array  # what it means if it is a mention at all, or `ABSENT`


class EntityLinker(NamedTuple):
    """`choice` is for spans already known to be entities: it says only which one, if any, is meant."""

    relevance: Forest
    choice: Forest

    def link(self, texts: pa.Array, inputs: Inputs, lexicon: Lexicon, wanted: Array) -> Links:
        """Of the n-grams that are relevant enough, and of the `wanted` spans."""
        found = find_candidates(texts, inputs, lexicon)
        features, span = _features(found, inputs, lexicon), span_ids(found.first, found.stop)
        relevance = self.relevance.probability(features)
        kept = np.isin(span, np.concatenate([wanted, span[relevance >= LEAST_RELEVANCE]]))
        found = Candidates(*(column[kept] for column in found))
        features, span, relevance = features[kept], span[kept], relevance[kept]
        best, entity = _best_of_each(span, relevance), self._chosen(found, features, lexicon)
        return Links(span[best], found.name[best], found.sense[best], relevance[best], features[best], entity)

    def choose(self, texts: pa.Array, inputs: Inputs, lexicon: Lexicon, mentions: Array) -> Array:
        """The entity that each of these `span_ids` means, or `ABSENT`."""
        found = find_candidates(texts, inputs, lexicon, only=mentions)
        entity = self._chosen(found, _features(found, inputs, lexicon), lexicon)
        return np.append(entity, ABSENT)[row_of(mentions, np.unique(span_ids(found.first, found.stop)))]

    def _chosen(self, found: Candidates, features: Array, lexicon: Lexicon) -> Array:
        probability = self.choice.probability(features)
        best = _best_of_each(span_ids(found.first, found.stop), probability)
        entity = lexicon.knowledge.dictionary.entity[found.sense[best]]
        return np.where(probability[best] >= LEAST_PROBABILITY, entity, ABSENT)


def has_known_titles(tweets: Sequence[LabelledTweet], knowledge: KnowledgeBase) -> bool:
    """Link labels that were made for another knowledge base would teach a linker never to link."""
    titles = [mention.title for tweet in tweets for mention in tweet.mentions if mention.title]
    known = np.count_nonzero(entities_titled(titles, knowledge) != ABSENT)
    if titles:
        log.info("The knowledge base has %s of the %s labelled titles", f"{known:,}", f"{len(titles):,}")
    return bool(known > len(titles) * _FEWEST_KNOWN_TITLES)


def train_entity_linker(
    tweets: Sequence[LabelledTweet], lexicon: Lexicon, seed: int, chosen: Hyperparameters
) -> EntityLinker:
    """Where no mention has a title, the likeliest sense of each one's exact name is taken as right."""
    texts, dictionary = pa.array([tweet.text for tweet in tweets], pa.string()), lexicon.knowledge.dictionary
    inputs = lexicon.read_texts(texts)
    found = find_candidates(texts, inputs, lexicon)
    labels = [mention for tweet in tweets for mention in tweet.mentions]
    mention = row_of(span_ids(found.first, found.stop), labelled_spans(tweets, inputs.tokens))
    if any(label.title for label in labels):
        meant = np.append(entities_titled([label.title or "" for label in labels], lexicon.knowledge), ABSENT)
        is_right = meant[mention] == dictionary.entity[found.sense]
    else:
        is_right = (
            (mention != ABSENT) & (found.similarity == 1) & (found.sense == dictionary.offsets[found.name])
        )
    features, is_mention = _features(found, inputs, lexicon), mention != ABSENT
    kept = is_mention | (np.random.default_rng(seed).random(len(mention)) < chosen.negatives_kept)
    return EntityLinker(
        fit_forest(features[kept], is_right[kept], seed, chosen.relevance_forest)[0],
        fit_forest(features[is_mention], is_right[is_mention], seed, chosen.choice_forest)[0],
    )


def labelled_spans(tweets: Sequence[LabelledTweet], tokens: Tokens) -> Array:
    places = [(row, m.start, m.end) for row, tweet in enumerate(tweets) for m in tweet.mentions]
    return span_ids(*token_ranges(tokens, *np.array(places, np.int64).reshape(-1, 3).T.copy()))


def row_of(wanted: Array, among: Array) -> Array:
    return np.asarray(pc.index_in(wanted, pa.array(among)).fill_null(ABSENT).to_numpy())


def entities_titled(titles: Sequence[str], knowledge: KnowledgeBase) -> Array:
    """A page may have been renamed since it was labelled, so a redirect counts as its title."""
    dictionary = knowledge.dictionary
    entities = np.full(len(titles), ABSENT)
    for row, name in enumerate(find_all(dictionary.hash_index, key_hashes(titles)).tolist()):
        if name != ABSENT:
            senses = np.arange(*dictionary.offsets[name : name + 2])
            is_title, is_qualified, is_redirect, _ = knowledge.sense_flags(senses).T
            # "C", "C#" and "C++" share a key.
            spelt = knowledge.text_of("title", dictionary.entity[senses]).to_pylist()
            is_equal = np.array([title.casefold() == titles[row].casefold() for title in spelt])
            fit = 4 * is_equal + 2 * (is_title > is_qualified) + is_redirect
            entities[row] = dictionary.entity[senses[fit.argmax()]]
    return entities


def _best_of_each(span: Array, score: Array) -> Array:
    order = np.lexsort((-score, span))
    return np.asarray(order[np.diff(span[order], prepend=-1) != 0])


def _features(found: Candidates, inputs: Inputs, lexicon: Lexicon) -> Array:
    tokens, matches, dictionary = inputs.tokens, inputs.matches, lexicon.knowledge.dictionary
    span, is_capital = span_ids(found.first, found.stop), is_capitalised(tokens.words.shape)[tokens.word]
    _, first, copy_of = np.unique(found.sense, return_index=True, return_inverse=True)
    name, sense = found.name[first], found.sense[first]
    capital_before, capital_after = neighbours(is_capital, tokens, found.first, found.stop, -1)
    return named_columns(
        similarity=found.similarity,
        is_acronym=found.is_acronym,
        has_exact_match=np.isin(span, span_ids(matches.first, matches.stop)[matches.coverage == 1]),
        is_outermost=np.isin(span, span_ids(matches.first, matches.stop)[matches.is_outermost]),
        capital_before=capital_before,
        capital_after=capital_after,
        context_similarity=_context_similarity(found, inputs, lexicon),
        span=lexicon.span_features(tokens, found.first, found.stop),
        spacing=lexicon.spacing_features(tokens, found.first, found.stop, found.name),
        name=lexicon.name_features(name)[copy_of],
        sense=lexicon.sense_features(sense)[copy_of],
        sense_rank=found.sense - dictionary.offsets[found.name],
    )


def neighbours(values: Array, tokens: Tokens, first: Array, stop: Array, missing: int) -> tuple[Array, Array]:
    """The value of the token before each span, and of the one after it."""
    text, padded = np.append(owners(tokens.offsets), -1), np.append(values, missing)
    before, after = (np.where(text[at] == text[first], padded[at], missing) for at in (first - 1, stop))
    return before, after


def _context_similarity(found: Candidates, inputs: Inputs, lexicon: Lexicon) -> Array:
    """The cosine between the entity's title and summary, and the tweet without the n-gram."""
    knowledge = lexicon.knowledge
    entities, entity = np.unique(knowledge.dictionary.entity[found.sense], return_inverse=True)
    title, summary = (knowledge.text_of(column, entities).fill_null("") for column in ("title", "summary"))
    described = tokenise(pc.binary_join_element_wise(title, summary, " "))
    profiles = np.zeros((len(entities), lexicon.vectors.size), np.float32)
    add_means(
        profiles, _weighted(described, lexicon), described.word, described.offsets[:-1], described.offsets[1:]
    )
    return _cosines(
        inputs.tokens, _weighted(inputs.tokens, lexicon), profiles, entity, found.first, found.stop
    )


def _weighted(tokens: Tokens, lexicon: Lexicon) -> Array:
    """Each word's vector, the shorter the commoner the word is."""
    usual = lexicon.usage.of(tokens.words.key_hash)
    weight = (tokens.words.key_length > 1) / (1 + 4 * usual[:, usage.FREQUENCY] ** 4)
    return np.asarray(lexicon.vectors.of(tokens.words) * weight.astype(np.float32)[:, None])


@compiled
def _cosines(
    tokens: Tokens, words: Array, profiles: Array, profile: Array, first: Array, stop: Array
) -> Array:
    cosines, text = np.zeros(len(first), np.float32), np.searchsorted(tokens.offsets, first, "right") - 1
    whole, rest = np.zeros(words.shape[1], np.float32), np.zeros(words.shape[1], np.float32)
    for row in range(len(first)):
        if row == 0 or text[row] != text[row - 1]:
            whole[:] = 0
            for token in range(tokens.offsets[text[row]], tokens.offsets[text[row] + 1]):
                whole += words[tokens.word[token]]
        rest[:] = whole
        for token in range(first[row], stop[row]):
            rest -= words[tokens.word[token]]
        entity = profiles[profile[row]]
        cosines[row] = np.dot(rest, entity) / np.sqrt(np.dot(rest, rest) * np.dot(entity, entity) + 1)
    return cosines
