"""Check-in comments were written at a known venue, so they show how names are really used."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dlocrl_models.arrays import Array, distinct, named_columns, offsets_of, owners
from dlocrl_models.geo import manhattan_km
from dlocrl_models.names.matching import Matches, find_matches
from dlocrl_models.places.gazetteer.tables import Aliases
from dlocrl_models.text import tokens as shapes
from dlocrl_models.text.tokens import Tokens, is_capitalised, key_hashes, tokenise
from dlocrl_models.text.usage import WordUsage, word_usage

NEAR_KM = 1.5
TIP_WORDS = 12
IN_NAMES, LAST_IN_NAME_SHARE = 2, 3  # Columns of `word_usage`.
CUES = ("at", "in", "to", "from", "near", "outside", "leaving")


class AliasUsage(NamedTuple):
    """How many distinct authors wrote each alias in a check-in comment, and how."""

    authors: Array
    at_own_venue: Array
    near_own_venue: Array
    capitalised: Array
    after_cue: Array


@dataclass(frozen=True)
class Comments:
    """Tips with their alias matches. `own_candidate` is the match's row for the tip's own venue, or -1."""

    tokens: Tokens
    poi: Array
    author: Array
    matches: Matches
    own_candidate: Array

    @classmethod
    def read(cls, tips: pa.Table, pois: pa.Table, aliases: Aliases) -> "Comments":
        tokens = tokenise(tips["text"])
        poi = row_in(tips["poi_id"], pois["poi_id"])
        # A venue list's tips have no author, and each counts as one.
        author = row_in(tips["author_id"], pc.unique(tips["author_id"]))
        author = np.where(tips["author_id"].is_null().to_numpy(), len(tips) + np.arange(len(tips)), author)
        matches = find_matches(tokens, aliases.hash_index)
        known = pa.array(owners(aliases.offsets) * len(pois) + aliases.poi)
        written = pa.array(matches.alias.astype(np.int64) * len(pois) + poi[owners(matches.offsets)])
        return cls(tokens, poi, author, matches, row_in(written, known))

    @property
    def is_whole(self) -> Array:
        """Matches that stand for themselves, not as a part of a longer name or tag."""
        return np.asarray(self.matches.is_outermost & (self.matches.coverage == 1))

    @property
    def names_own_venue(self) -> Array:
        """For each tip, whether it names the venue at which it was written."""
        is_own = self.is_whole & (self.own_candidate >= 0)
        return np.bincount(owners(self.matches.offsets), is_own, len(self.poi)) > 0

    def distinct_authors(self, groups: Array, chosen: Array, group_count: int) -> Array:
        """For each group of the chosen matches, how many people wrote them; so one bot counts once."""
        authors = self.author[owners(self.matches.offsets)[chosen]]
        spread = 2 * len(self.author) + 1
        pairs = distinct(groups[chosen].astype(np.int64) * spread + authors)
        return np.bincount(pairs // spread, minlength=group_count).astype(np.float32)

    def alias_usage(self, aliases: Aliases, lat: Array, lon: Array) -> AliasUsage:
        matches, words = self.matches, self.tokens.words
        text = owners(matches.offsets)
        is_own = self.own_candidate >= 0
        has_candidates = np.diff(aliases.offsets)[matches.alias] > 0
        top, at = aliases.offsets[matches.alias[has_candidates]], self.poi[text[has_candidates]]
        is_near = is_own.copy()
        is_near[has_candidates] |= (
            manhattan_km(lat[at], lon[at], aliases.lat[top], aliases.lon[top]) < NEAR_KM
        )
        is_inside = matches.first > self.tokens.offsets[text]
        is_cue = np.isin(words.key_hash, key_hashes(CUES))
        before = (
            matches.first - 1 - (words.key_hash[self.tokens.word[matches.first - 1]] == key_hashes(["the"]))
        )
        after_cue = (before >= self.tokens.offsets[text]) & is_cue[self.tokens.word[np.maximum(before, 0)]]
        capitalised = is_inside & is_capitalised(words.shape)[self.tokens.word[matches.stop - 1]]
        whole = self.is_whole
        counts = [
            self.distinct_authors(matches.alias, chosen, len(aliases.word_count))
            for chosen in (whole, whole & is_own, whole & is_near, whole & capitalised, whole & after_cue)
        ]
        return AliasUsage._make(counts)

    def word_usage(self, names: pa.Array) -> WordUsage:
        named = tokenise(names)
        hashes, row = np.unique(
            np.concatenate([self.tokens.words.key_hash, named.words.key_hash]), return_inverse=True
        )
        comment_word, name_word = np.split(row, [len(self.tokens.words.key_hash)])

        def count(rows: Array, weights: Array | None = None) -> Array:
            return np.bincount(rows, weights, len(hashes))

        uses = np.bincount(self.tokens.word, minlength=len(comment_word))
        in_comments = count(comment_word, uses)
        capitalised = count(comment_word, uses * is_capitalised(self.tokens.words.shape))
        in_names = count(name_word[named.word])
        last = count(name_word[named.word[named.offsets[1:][np.diff(named.offsets) > 0] - 1]])
        features = named_columns(
            in_comments=np.log1p(in_comments) / 5,
            capitalised_share=capitalised / (in_comments + 2),
            in_names=np.log1p(in_names) / 3,
            last_in_name_share=last / (in_names + 2),
            name_share=in_names / (in_names + in_comments / 4 + 1),
        )
        # A word that one person wrote once says nothing, and should leave no trace.
        kept = (in_comments > 2) | (in_names > 0)
        return word_usage(hashes[kept], features[kept])

    def tip_words(self, poi_count: int) -> tuple[pa.Array, pa.Array]:
        """Each profile's most characteristic words and their TF-IDF weights.

        Comments that name their own venue stay out: in training they would give the linker its answer.
        """
        words = self.tokens.words
        is_content = (words.key_length > 2) & (words.marker != shapes.HANDLE) & (words.shape < shapes.NUMBER)
        text = owners(self.tokens.offsets)
        chosen = is_content[self.tokens.word] & ~self.names_own_venue[text]
        _, spelling, term = np.unique(words.key_hash, return_index=True, return_inverse=True)
        spread = len(spelling) + 1
        pairs = self.poi[text[chosen]] * spread + term[self.tokens.word[chosen]]
        pairs, frequency = np.unique(pairs, return_counts=True)
        poi, term = np.divmod(pairs, spread)
        profiles_with = np.bincount(term)[term]
        weight = (
            np.log1p(frequency) * np.log((poi_count + 1) / profiles_with) * (profiles_with + frequency > 3)
        )
        order = np.lexsort((-weight, poi))
        rank = np.arange(len(order)) - offsets_of(np.bincount(poi, minlength=poi_count))[poi[order]]
        best = order[(rank < TIP_WORDS) & (weight[order] > 0)]
        offsets = pa.array(offsets_of(np.bincount(poi[best], minlength=poi_count)), pa.int32())
        used, which = np.unique(spelling[term[best]], return_inverse=True)
        joined = words.codes.tobytes().decode("utf-32-le")
        spellings = pa.array([joined[words.offsets[w] : words.offsets[w + 1]] for w in used], pa.string())
        return (
            pc.binary_join(pa.ListArray.from_arrays(offsets, spellings.take(which)), " "),
            pa.ListArray.from_arrays(offsets, weight[best].astype(np.float32)),
        )


def row_in(values: pa.Array, distinct: pa.Array) -> Array:
    """Each value's position among `distinct`, or -1."""
    return np.asarray(pc.index_in(values, distinct).fill_null(-1).to_numpy(), np.int64)
