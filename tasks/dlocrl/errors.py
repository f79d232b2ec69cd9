"""Failures that the user can put right, and so are shown without a traceback."""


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
