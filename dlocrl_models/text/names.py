"""The one spelling-blind key by which names, aliases, hashtags and spans are matched."""

import re
import unicodedata

_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*|&")
_ASCII_WORD, _INNER_APOSTROPHE = re.compile("[a-z0-9]+"), re.compile("'(?<=[a-z0-9]')(?=[a-z0-9])")


def character_key(character: str) -> str:
    """What one character adds to a key: its plain lower-case letters or digits, or nothing."""
    if character == "&":
        return "and"
    # Symbols such as ™ decompose into letters, so they are dropped first.
    if not character.isalnum():
        return ""
    return "".join(c for c in unicodedata.normalize("NFKD", character).casefold() if c.isalnum())


class _KeyTable(dict[int, str]):
    def __missing__(self, code: int) -> str:
        self[code] = character_key(chr(code))
        return self[code]


_KEYS = _KeyTable()


def name_key(name: str) -> str:
    """`Café & Bar`, `cafe and bar` and `#CafeAndBar` all give `cafeandbar`.

    The key of a phrase is the keys of its parts joined, so a span's key can be built token by token.
    """
    return name.translate(_KEYS)


def name_words(name: str) -> list[str]:
    """The keys of a name's words; an apostrophe does not end a word."""
    if name.isascii():
        return _ASCII_WORD.findall(_INNER_APOSTROPHE.sub("", name.lower()).replace("&", " and "))
    return [key for word in _WORD.findall(name) if (key := name_key(word))]
