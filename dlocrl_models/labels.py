"""Labelled tweets, as both models train on them and the scorer reads them."""

from msgspec import Struct


class Venue(Struct, frozen=True):
    """One acceptable record of the real place that a mention means."""

    name: str
    lat: float
    lon: float


class Mention(Struct, frozen=True):
    """A span in code points, end excluded. `kind` is venue, area or street, or a CoNLL file's own type.

    `title` is the knowledge-base entry that an entity's mention means.
    """

    start: int
    end: int
    kind: str = "venue"
    ambiguous: bool = False
    venues: tuple[Venue, ...] = ()
    poi_id: str | None = None
    title: str | None = None


class LabelledTweet(Struct, frozen=True):
    """`has_links` is false where only spans were labelled, so an empty `venues` does not mean nil."""

    id: str
    text: str
    mentions: tuple[Mention, ...] = ()
    lat: float | None = None
    lon: float | None = None
    has_links: bool = True
    author_id: str | None = None


def is_linkable(mention: Mention) -> bool:
    return bool(mention.venues or mention.poi_id)
