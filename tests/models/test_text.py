import numpy as np
import pyarrow as pa
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import OSA, Jaro, JaroWinkler

from dlocrl_models.names.matching import LONGEST_MATCH, find_matches, span_hashes
from dlocrl_models.text.characters import key_hash
from dlocrl_models.text.hash_index import build_index, find_all, sieve_of
from dlocrl_models.text.hashtags import WordSplitter
from dlocrl_models.text.names import name_key, name_words
from dlocrl_models.text.similarity import is_within_edits, jaro_winkler, new_edit_table
from dlocrl_models.text.tokens import key_hashes, tokenise

seeded = settings(derandomize=True, deadline=None, max_examples=200)
fragments = [
    "http://t.co/x",
    "https:/",
    "#",
    "@",
    "_",
    "'s",
    "’",
    " ",
    "\n",
    "é",
    "e\u0301",
    "牛",
    "🍜",
    "\ufe0f",
    "&",
]
tweets = st.lists(st.sampled_from(fragments) | st.text(max_size=4), max_size=12).map("".join)


def written(text):
    tokens = tokenise([text])
    return [text[start:end] for start, end in zip(tokens.start, tokens.end, strict=True)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Katz's Café!!!", ["Katz", "'s", "Café", "!!!"]),
        ("#foo#bar @a_b @ Zoo", ["#foo", "#bar", "@a_b", "@", "Zoo"]),
        ("🍜at 牛车水❤️ ok", ["🍜", "at", "牛", "车", "水", "❤", "ok"]),
        ("parkhttps://t.co/a?b=c next", ["park", "https://t.co/a?b=c", "next"]),
        (" \n", []),
    ],
)
def test_tokens(text, expected):
    assert written(text) == expected


@seeded
@given(st.lists(tweets, max_size=4))
def test_tokens_are_ordered_lose_no_letter_and_ignore_their_neighbours(texts):
    tokens = tokenise(pa.array(["first", *texts, None], pa.string()).slice(1))
    for row, text in enumerate(texts):
        own = slice(tokens.offsets[row], tokens.offsets[row + 1])
        start, end = tokens.start[own], tokens.end[own]
        assert (start < end).all() and (end[:-1] <= start[1:]).all() and (end <= len(text)).all()
        pieces = [text[a:b] for a, b in zip(start, end, strict=True)]
        assert pieces == written(text)
        assert "".join(map(name_key, pieces)) == name_key(text)
    assert tokens.offsets[-1] == tokens.offsets[-2]


@seeded
@given(tweets)
def test_compiled_key_hash_is_the_hash_of_the_name_key(text):
    assert key_hashes([text])[0] == key_hash(name_key(text))


def test_spellings_of_a_name_share_a_key():
    assert (
        len({name_key(name) for name in ("Café & Bar", "cafe and bar", "#CafeAndBar", "@cafe_and_bar™")}) == 1
    )


def test_tags_split_by_case_and_by_likely_words():
    splitter = WordSplitter({"the": 50, "central": 5, "park": 9, "par": 1, "public": 3})
    assert splitter.split("@thecentralparkNYC_5th") == ["the", "central", "park", "NYC", "5th"]
    assert splitter.split("#zzyzxpark") == ["zzyzx", "park"]


def test_hash_index_agrees_with_a_dictionary():
    values = np.random.default_rng(0).integers(0, 500, 400).astype(np.uint64)
    first = {value: row for row, value in reversed(list(enumerate(values.tolist())))}
    found = find_all(build_index(values), np.arange(600, dtype=np.uint64))
    assert found.tolist() == [first.get(value, -1) for value in range(600)]


@seeded
@given(st.lists(st.sampled_from(["a", "b", "ab", "B", "-", "ba"]), max_size=14))
def test_matches_are_all_the_runs_that_spell_an_alias(words):
    aliases = ["a", "ab", "abba", "bab"]
    tokens = tokenise([" ".join(words)])
    index = build_index(key_hashes(aliases))
    matches = find_matches(tokens, index, sieve_of(index))
    expected = [
        (first, stop, aliases.index(key))
        for first in range(len(words))
        for stop in range(first + 1, min(first + LONGEST_MATCH, len(words)) + 1)
        if "-" not in (words[first], words[stop - 1])
        and (key := name_key("".join(words[first:stop]))) in aliases
    ]
    assert list(zip(matches.first, matches.stop, matches.alias, strict=True)) == expected
    assert (span_hashes(tokens, matches.first, matches.stop) == key_hashes(aliases)[matches.alias]).all()


@seeded
@given(st.text("abcd", min_size=1, max_size=12), st.text("abcd", min_size=1, max_size=12), st.integers(0, 3))
def test_similarities_agree_with_rapidfuzz(a, b, most):
    left, right = (np.frombuffer(bytearray(word.encode()), np.uint8) for word in (a, b))
    assume(Jaro.similarity(a, b) != pytest.approx(0.7))  # Rounding decides whether the prefix counts there.
    assert jaro_winkler(left, right) == pytest.approx(JaroWinkler.similarity(a, b))
    assert is_within_edits(left, right, most, new_edit_table()) == (OSA.distance(a, b) <= most)


@seeded
@given(st.text("aB3 &'_-.", max_size=12))
def test_ascii_names_split_as_any_other_does(name):
    assert name_words(name) == name_words(f"{name} é")[:-1]
