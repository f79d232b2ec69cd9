"""The `dlocrl` command: runs one handler, and turns what a user can put right into a message."""

import io
import logging
import os
import signal
import sys
from collections.abc import Sequence

from dlocrl import process
from dlocrl.cli import commands
from dlocrl.cli.parser import build_parser
from dlocrl.errors import DlocrlError
from dlocrl.plain_text import printable

# Shells report a command that a signal ended as 128 plus the signal's number.
SIGNAL_EXIT = 128


class PrintableFormatter(logging.Formatter):
    """Messages quote file names and tweets, which must not drive the terminal."""

    def format(self, record: logging.LogRecord) -> str:
        label = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        return printable(label + super().format(record))


def script() -> None:
    """`main`, as a process of its own."""
    process.tune()
    if build_parser().parse_args().handler is commands.explain:
        # Arrow and SciPy would import these, for a quarter of the command's time.
        process.do_without("pandas")
        process.defer("numpy.f2py", "numpy.testing")
    sys.exit(main())


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    handler = logging.StreamHandler()
    handler.setFormatter(PrintableFormatter())
    loggers = [logging.getLogger(package) for package in ("dlocrl", "dlocrl_models")]
    for logger in loggers:
        logger.setLevel(logging.WARNING if arguments.quiet else logging.INFO)
        logger.addHandler(handler)
        logger.propagate = False
    try:
        arguments.handler(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return SIGNAL_EXIT + signal.SIGINT
    except BrokenPipeError:
        _drop_unwritten_output()
        return SIGNAL_EXIT + signal.SIGPIPE
    except Exception as error:
        if arguments.traceback or not _is_for_the_user(error):
            raise
        _drop_unwritten_output()
        loggers[0].error("%s", _message(error))
        return 1
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
            logger.propagate = True
    return 0


def _is_for_the_user(error: Exception) -> bool:
    import duckdb

    from dlocrl.lake.tables import StorageError

    # DuckDB reports a full disk and a lack of memory with its own class.
    return isinstance(error, DlocrlError | OSError | duckdb.OperationalError | StorageError)


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def _drop_unwritten_output() -> None:
    """Python flushes standard output as it exits, and would print a second failure."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
