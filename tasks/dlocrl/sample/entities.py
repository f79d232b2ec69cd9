"""Makes up a tiny knowledge base, tweets that name its entities, and labels for the entity model."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any

from dlocrl.sample.author import Author, Draft
from dlocrl.sample.places import HERE

ENTITIES = tomllib.loads((HERE / "entities.toml").read_text(encoding="utf-8"))
# Each name's type, and its title if the knowledge base lists it.
NAMES: dict[str, tuple[str, str | None]] = {
    name: (kind, entry.partition("|")[0] if group == "listed" else None)
    for group in ("listed", "unlisted")
    for kind, entries in ENTITIES[group].items()
    for entry in entries
    for name in entry.split("|")
}
_FOLDED = {name.lower(): meaning for name, meaning in NAMES.items()}
_ANY_NAME = re.compile(
    rf"\b(?:{'|'.join(map(re.escape, sorted(NAMES, key=len, reverse=True)))})\b", re.IGNORECASE
)
_TYPE_SLOT = re.compile(rf"{{({'|'.join(ENTITIES['listed'])})}}")
_TYPE_OF_PLACE = {"venue": "facility", "area": "geo-loc", "street": "geo-loc"}
# The ARK tags of words that are not names. Any other word passes for a noun.
_TAGS = {"@": r"@\w+", "#": r"#\w+", "$": r"\d+", ",": r"\W+", "D": "the|an?|my", "P": "at|in|on|for|with|to"}


def name_table(author: Author) -> list[Sequence[object]]:
    rows = [
        (name, title, kind, author.rng.randrange(20, 500)) for name, (kind, title) in NAMES.items() if title
    ]
    return [("name", "title", "type", "count"), *rows]


def entity_tweet(author: Author) -> Draft:
    def spell(slot: re.Match[str]) -> str:
        name = author.rng.choice([name for name, (kind, _) in NAMES.items() if kind == slot[1]])
        return name.lower() if author.chance(0.25) else name

    return author.fill(_TYPE_SLOT.sub(spell, author.rng.choice(ENTITIES["phrases"])))


def typed_label(author: Author) -> dict[str, Any]:
    """Its mentions have titles too, so that it also serves as a link label."""
    draft = entity_tweet(author) if author.chance(0.6) else author.tweet()
    spans: list[tuple[int, int, str, str | None]] = [
        (place.start, place.end, _TYPE_OF_PLACE[place.kind], None) for place in draft.mentions
    ]
    spans += [
        (*found.span(), *_FOLDED[found[0].lower()])
        for found in _ANY_NAME.finditer(draft.text)
        if not any(place.start < found.end() and found.start() < place.end for place in draft.mentions)
    ]
    mentions = [dict(zip(("start", "end", "kind", "title"), span, strict=True)) for span in sorted(spans)]
    return {"text": draft.text, "mentions": mentions}


def tagged_lines(label: dict[str, Any]) -> Iterator[str]:
    """A typed label as rough part-of-speech tags: a token and its tag on each line, then an empty one."""
    for token in re.finditer(r"[@#]?[\w']+|\S", label["text"]):
        is_name = any(mention["start"] <= token.start() < mention["end"] for mention in label["mentions"])
        tags = (tag for tag, words in _TAGS.items() if re.fullmatch(words, token[0], re.IGNORECASE))
        yield f"{token[0]}\t{'^' if is_name else next(tags, 'N')}"
    yield ""
