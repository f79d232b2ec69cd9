"""What a record may turn out to hold."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from dlocrl.readers.json_records import Getter, Json, path
from dlocrl.readers.values import id_of


class PostFormat:
    """How to get each field from a record: a path or a function. Fields are named as table headers."""

    def __init__(
        self,
        name: str,
        platform: str,
        *,
        tweet_id: Getter | str,
        text: Getter | str,
        warning: str = "",
        **others: Getter | str,
    ) -> None:
        self.name, self.platform, self.warning = name, platform, warning
        self.fields = {"tweet_id": tweet_id, "text": text} | others
        self.getters = [path(get) if isinstance(get, str) else get for get in self.fields.values()]


class Notice(NamedTuple):
    kind: str
    tweet_id: Any = None
    author_id: Any = None


class Skip(NamedTuple):
    """The record rightly holds no post."""

    warning: str = ""


class Other(Enum):
    LOOSE_POST = auto()
    UNKNOWN = auto()


Kind = PostFormat | Notice | Skip | Other
Contents = Iterator[tuple[Kind, Json]]


def escaped(text: object) -> Any:
    """Plain text with `&` escaped, since HTML entities are later decoded in every post."""
    return text.replace("&", "&amp;") if isinstance(text, str) else text


def paragraphs(*parts: object) -> str:
    return "\n\n".join(part for part in parts if isinstance(part, str) and part.strip())


def prefixed(platform: str, value: object) -> str | None:
    """The id after its platform's name, so that it cannot collide with another platform's."""
    return (own := id_of(value)) and f"{platform}:{own}"
