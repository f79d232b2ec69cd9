"""Text as an array of code points, and what compiled code needs to know about each."""

import threading
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from dlocrl_models.arrays import Array, compiled
from dlocrl_models.text.names import character_key

Texts: TypeAlias = Sequence[str] | pa.Array | pa.ChunkedArray

UNSEEN, SPACE, SYMBOL, IDEOGRAPH, MARK, DIGIT, LOWER, UPPER, UNCASED = range(9)
HASH_BASE = 0x9E3779B97F4A7C15
_CODE_POINTS = 0x110000
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA")


class Alphabet(NamedTuple):
    """Tables indexed by code point. A key's hash is a polynomial, so joining keys needs only their scales."""

    kind: Array
    folded: Array
    key_hash: Array
    key_scale: Array
    key_length: Array


ALPHABET = Alphabet(*(np.zeros(_CODE_POINTS, t) for t in ("u1", "i4", "u8", "u8", "u1")))
_FILLING = threading.Lock()


def key_hash(key: str) -> int:
    total = 0
    for character in key:
        total = (total * HASH_BASE + ord(character)) % 2**64
    return total


def code_points(texts: Texts) -> tuple[Array, Array]:
    """All the texts' code points and each text's offset; `ALPHABET` then covers them. Null is empty."""
    strings = pa.array(texts, pa.large_string()) if isinstance(texts, Sequence) else texts
    strings = strings.cast(pa.large_string()).fill_null("")
    if isinstance(strings, pa.ChunkedArray):
        strings = strings.combine_chunks()
    _, offset_buffer, data_buffer = strings.buffers()
    byte_offsets = np.frombuffer(offset_buffer, np.int64)[strings.offset : strings.offset + len(strings) + 1]
    data = np.frombuffer(data_buffer or b"", np.uint8)[byte_offsets[0] : byte_offsets[-1]]
    codes, offsets, unseen = _decode(data.copy(), byte_offsets - byte_offsets[0], ALPHABET.kind)
    # Describing all of Unicode would take a second at every start, so characters are described as they come.
    with _FILLING:
        for code in np.flatnonzero(unseen).tolist():
            _describe(code)
    return codes, offsets


def _describe(code: int) -> None:
    character = chr(code)
    key = character_key(character)
    ALPHABET.key_hash[code] = key_hash(key)
    ALPHABET.key_scale[code] = pow(HASH_BASE, len(key), 2**64)
    ALPHABET.key_length[code] = len(key)
    ALPHABET.folded[code] = ord(key[0]) if key and character != "&" else ord(character.replace("’", "'"))
    ALPHABET.kind[code] = _kind(character)


def _kind(character: str) -> int:
    category = unicodedata.category(character)
    if category[0] == "Z" or category in ("Cc", "Cf") or "\ufe00" <= character <= "\ufe0f":
        return SPACE
    if category[0] == "M":
        return MARK
    if not character.isalnum():
        return SYMBOL
    if unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS):
        return IDEOGRAPH
    if category[0] == "N":
        return DIGIT
    return UPPER if character.isupper() else LOWER if character.islower() else UNCASED


@compiled
def _decode(data: Array, byte_offsets: Array, kind: Array) -> tuple[Array, Array, Array]:
    codes = np.empty(len(data), np.int32)
    offsets = np.zeros(len(byte_offsets), np.int64)
    unseen = np.zeros(_CODE_POINTS, np.bool_)
    count = at = 0
    for text in range(1, len(byte_offsets)):
        while at < byte_offsets[text]:
            code = np.int64(data[at])
            at += 1
            if code >= 0x80:
                following = 1 if code < 0xE0 else 2 if code < 0xF0 else 3
                code &= 0x3F >> following
                for _ in range(following):
                    code = code << 6 | data[at] & 0x3F
                    at += 1
            if kind[code] == UNSEEN:
                unseen[code] = True
            codes[count] = code
            count += 1
        offsets[text] = count
    return codes[:count], offsets, unseen
