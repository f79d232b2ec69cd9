"""Failures that the user can put right, and so are shown without a traceback."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)


class DlocrlError(Exception):
    """The message names the cause and the remedy."""


class RefusedFileError(DlocrlError):
    """A whole input file cannot be used. `code` is a short, stable name for the cause."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class InputAlertError(DlocrlError):
    """Everything good was published, but an input file needs a look. Raised once, so never retry on it."""


@contextmanager
def followed_by(step: Callable[[], object]) -> Iterator[None]:
    """Run `step` after the block, even if that met a `DlocrlError`. Neither failure hides the other."""
    try:
        yield
    except DlocrlError as first:
        try:
            step()
        except Exception as second:
            if str(second) != str(first):
                logger.error("%s", first)
            raise
        raise
    step()
