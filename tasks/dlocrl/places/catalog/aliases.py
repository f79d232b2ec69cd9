"""The other ways to write a name: variants, codes, acronyms and parts.

These are generous on purpose. Each row says how it was made, and the models learn what that is worth.
"""

import re
from collections.abc import Iterable, Iterator

from dlocrl.places.catalog.names import (
    HANDLE,
    SEPARATOR,
    NameReader,
    is_distinctive,
    split_brackets,
    without_ending,
)
from dlocrl.places.catalog.vocabulary import JOINING_WORDS, SHORT_FORMS, TYPE_WORDS
from dlocrl_models.text.names import name_key

_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*|&")
_CODE = re.compile(r"[A-Z][A-Z0-9]{1,5}")
_POSSESSIVE = re.compile(r"['’][sS]\b")
_ORDINAL = re.compile(r"(?:st|nd|rd|th)\b(?<=\d..)")
_DIGITS = {word: forms[0] for word, forms in SHORT_FORMS.items() if forms[0].isdigit()}
_OTHER_FORMS = {
    **{short: (long,) for long, shorts in reversed(SHORT_FORMS.items()) for short in shorts},
    **SHORT_FORMS,
    "st": ("street", "saint"),
}
_LONGEST_PART = 4
_MOST_SEGMENTS = 4
_MOST_WORDS = 12
_CITY_TAGS = 3


def aliases_of(
    reader: NameReader, spelling: str, readable: str, is_popular: bool, is_guessed: bool
) -> Iterator[tuple[str, str, str]]:
    """(alias, key, source) for one spelling of a name, each key once, under its most trusted source.

    Only with `is_guessed` does it get acronyms and parts, which are most aliases.
    """
    written, keys = {readable}, {name_key(readable)}
    for aliases, source in _candidates(spelling, readable, is_popular, is_guessed, reader):
        for alias in aliases:
            if alias in written:
                continue
            written.add(alias)
            key = name_key(alias)
            if key not in keys and len(key) > 1 and not key.isdigit():
                keys.add(key)
                yield alias, key, source


def _candidates(
    spelling: str, readable: str, is_popular: bool, is_guessed: bool, reader: NameReader
) -> Iterator[tuple[Iterable[str], str]]:
    outside, bracketed = split_brackets(readable)
    words = _WORD.findall(outside)[:_MOST_WORDS]
    keys = [name_key(word) for word in words]
    core = words[: len(reader.without_city(keys))]
    whole_forms = [words] if core == words else [words, core]

    if "@" in spelling:
        yield [f"@{handle}" for handle in HANDLE.findall(spelling)], "handle"
        spelling = HANDLE.sub(r"\1", spelling)
    yield [spelling, outside], "variant"
    for form in whole_forms:
        yield _variants(form), "variant"
    yield [code for inside in bracketed for code in inside.split("/") if _CODE.fullmatch(code)], "code"
    if not is_guessed:
        return
    short = core[: len(without_ending(keys[: len(core)], TYPE_WORDS))]
    segments = [_WORD.findall(segment)[:_MOST_WORDS] for segment in SEPARATOR.split(outside)[:_MOST_SEGMENTS]]
    for form in whole_forms if len(segments) == 1 else [*whole_forms, segments[0]]:
        yield _acronyms(form), "acronym"
    yield (
        [inside for inside in bracketed if len(inside) > 3 and is_distinctive(inside.lower().split())],
        "partial",
    )
    for form in (short, *segments):
        if form not in whole_forms and is_distinctive(map(name_key, form)):
            yield _variants(form), "partial"
    if is_popular:
        for form, source in ((core, "variant"), (short, "partial"), (short[:1], "partial")):
            if len(form) <= 3 and is_distinctive(keys[: len(form)]):
                yield [" ".join([*form, tag.upper()]) for tag in reader.city_tags[:_CITY_TAGS]], source
    yield [" ".join(core).removeprefix("The ").removesuffix("s")], "partial"
    for segment in segments:
        yield _parts(segment), "partial"


def _variants(words: list[str]) -> Iterator[str]:
    """With and without "the", "&" and the possessive, and with each word shortened in turn."""
    yield " ".join(words)
    if len(words) > 1 and words[0].lower() == "the":
        words = words[1:]
        yield " ".join(words)
    lowered = [word.lower() for word in words]
    if "&" in lowered or "and" in lowered:
        for joint in ("", "n"):
            yield " ".join(filter(None, (joint if word.lower() in ("&", "and") else word for word in words)))
    text = " ".join(words)
    yield _POSSESSIVE.sub("", text)
    yield _ORDINAL.sub("", text)
    if len(words) > 1:
        for index, word in enumerate(lowered):
            for other in _OTHER_FORMS.get(word, ()):
                yield " ".join([*words[:index], other.capitalize(), *words[index + 1 :]])


def _acronyms(words: list[str]) -> Iterator[str]:
    if words and words[0].lower() == "the":
        words = words[1:]
    main = [word for word in words if word != "&" and word.lower() not in JOINING_WORDS]
    for form in (main, [word for word in words if word != "&"]):
        if 3 <= len(form) <= 6 and all(word[0].isalpha() for word in form):
            yield "".join(word[0] for word in form).upper()
            # "NYU Medical Center" is also "NYUMC", and "One World Trade Center" is "1WTC".
            yield "".join(
                word if word.isupper() else _DIGITS.get(word.lower(), word[0]) for word in form
            ).upper()
    # "George Washington Bridge" is also "GW Bridge".
    if 3 <= len(main) <= 5 and main[-1].lower() in TYPE_WORDS and all(word[0].isalpha() for word in main):
        yield "".join(word[0] for word in main[:-1]).upper() + f" {main[-1]}"


def _parts(words: list[str]) -> Iterator[str]:
    """Runs of words that could stand for the name, and such runs followed by the name's last word."""
    keys = [name_key(word) for word in words]
    # The "A" of "Pier A" is no article.
    is_joining = [key in JOINING_WORDS and word != "A" for key, word in zip(keys, words, strict=True)]
    for start in range(len(words)):
        if is_joining[start]:
            continue
        for end in range(start + 1, min(start + _LONGEST_PART, len(words)) + 1):
            run = keys[start:end]
            is_most = len(run) > 1 and 2 * len(run) >= len(words)
            if is_joining[end - 1] or not (is_most or is_distinctive(run)):
                continue
            if sum(map(len, run)) > 2 or (start == 0 and words[0].isupper() and len(words[0]) > 1):
                yield " ".join(words[start:end])
            if end < len(words) - 1 and (
                start == 0 or (len(run) == 1 and keys[-1] in TYPE_WORDS and len(run[0]) > 2)
            ):
                yield " ".join([*words[start:end], words[-1]])
