"""Every track, in the order in which the stages take them."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from dlocrl.entities.track import ENTITIES
from dlocrl.errors import followed_by
from dlocrl.places.track import PLACES
from dlocrl.track import Track

__all__ = ["ENTITIES", "PLACES", "TRACKS", "for_each", "named"]

TRACKS = (PLACES, ENTITIES)


def named(name: str, tracks: Sequence[Track] = TRACKS) -> Track:
    return next(track for track in tracks if track.name == name)


def for_each(tracks: Sequence[Track], work: Callable[[Track], object]) -> None:
    """A fault in one track's files holds up no other."""
    with ExitStack() as later:
        for track in reversed(tracks):
            later.enter_context(followed_by(partial(work, track)))
