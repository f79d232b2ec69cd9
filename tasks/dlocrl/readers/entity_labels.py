"""Reads the labels of the entity model: types, links to the knowledge base, and parts of speech."""

from functools import partial
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from dlocrl.errors import RefusedFileError
from dlocrl.readers import neel
from dlocrl.readers.conll import pos_records
from dlocrl.readers.containers import Member, members
from dlocrl.readers.json_records import Json
from dlocrl.readers.labels import LabelFile, Records, label_records, read_labelled
from dlocrl.readers.records import reject_table
from dlocrl.readers.text import as_utf8
from dlocrl.readers.titles import readable_title


def read_typed(path: Path) -> LabelFile:
    """Labels from CoNLL or JSON lines, whose mentions may be of any type."""
    labels = read_labelled(path, label_records, _typed)
    labels.tweets = [replace(tweet, has_links=False) for tweet in labels.tweets]
    return labels


def read_links(path: Path) -> LabelFile:
    """Labels from JSON lines with titles, or NEEL's annotations. NEEL's file of texts gives none itself."""
    if any(map(neel.is_texts, islice(map(as_utf8, members(path)), 1))):
        neel.check_annotations_beside(path)
        return LabelFile(tweets=[], rejects=reject_table([]))
    labels = read_labelled(path, partial(_link_records, path), _linked)
    if labels.tweets and not any(mention.title for tweet in labels.tweets for mention in tweet.mentions):
        raise RefusedFileError(
            "not_labels", f"{path.name}: no mention has a title. Name the entity that each one means."
        )
    return labels


def read_pos(path: Path) -> LabelFile:
    """A token and its tag on each line. Each token becomes a mention whose kind is the tag."""
    return read_labelled(path, pos_records, _typed)


def _link_records(path: Path, member: Member) -> Records:
    if neel.is_annotations(member):
        return neel.neel_records(member, neel.texts_beside(path))
    return label_records(member)


def _kind(mention: Json) -> str:
    kind = mention.get("kind", mention.get("type", mention.get("label")))
    return kind.strip() if isinstance(kind, str) else ""


def _span(mention: Json) -> Json:
    return {key: mention[key] for key in ("start", "end") if key in mention}


def _typed(mention: Json, _: object) -> Json:
    if not _kind(mention):
        raise ValueError("a mention has no type")
    return _span(mention) | {"kind": _kind(mention)}


def _linked(mention: Json, _: object) -> Json:
    title = readable_title(str(mention.get("title", "")))
    is_nil = not title or neel.NIL.fullmatch(title)
    return _span(mention) | {"kind": _kind(mention).lower() or "entity", "title": None if is_nil else title}
