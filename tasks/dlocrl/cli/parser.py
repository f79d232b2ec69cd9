"""The commands and their options. Nothing heavy is imported here, so that `--help` is instant."""

import argparse
from collections.abc import Callable
from datetime import date
from pathlib import Path

from dlocrl.cli import commands

SQL_FORMATS = ("table", "csv", "xlsx", "jsonl", "parquet", "geoparquet", "geojson")
EPILOG = """\
first steps:
  dlocrl init my-city        then put your files in my-city/inbox/
  dlocrl -w my-city run
  dlocrl -w my-city review   after a look at my-city/report.html

`dlocrl COMMAND --help` describes one command."""


def day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a day written as YYYY-MM-DD") from None


def port(text: str) -> int:
    if not 0 < int(text) < 2**16:
        raise ValueError(text)
    return int(text)


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not between 0 and 1")
    return float(text)


def post_count(text: str) -> int:
    if not 0 < int(text) <= 10_000:
        raise argparse.ArgumentTypeError(f"{text!r} is not between 1 and 10,000")
    return int(text)


def _shared_options() -> argparse.ArgumentParser:
    """Accepted before and after the command. Only the outer parser has defaults, or they would win."""
    parser = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    add = parser.add_argument
    add("-w", "--workspace", metavar="DIR", help="default: $DLOCRL_WORKSPACE, else the current folder")
    add("-q", "--quiet", action="store_true", help="show only warnings and errors")
    add("--traceback", action="store_true", help="show where in the code a failure arose")
    return parser


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dlocrl",
        description="Find the shops, parks and stations named in tweets, and link each to a real venue.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        parents=[_shared_options()],
    )
    parser.set_defaults(workspace=None, track=None, quiet=False, traceback=False)
    parser.add_argument("--version", action=ShowVersion, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(
        handler: Callable[[argparse.Namespace], None], **defaults: object
    ) -> Callable[..., argparse.Action]:
        """A handler's name is its command, and its docstring the help."""
        description = handler.__doc__ or ""
        subparser = subparsers.add_parser(
            handler.__name__,
            help=description.partition("\n")[0],
            description=description,
            parents=[_shared_options()],
        )
        subparser.set_defaults(handler=handler, **defaults)
        return subparser.add_argument

    def add_drift(add: Callable[..., argparse.Action]) -> None:
        add("--accept-drift", action="store_true", help="publish although a drift check fails")

    command(commands.init)(
        "directory", nargs="?", metavar="DIR", help="the folder, or a URI such as s3://bucket/city"
    )
    command(commands.demo)("directory", nargs="?", type=Path, metavar="DIR", help="default: dlocrl-demo")
    command(commands.run)
    command(commands.up)("--port", type=port, default=8080, metavar="N", help="default: 8080")

    add = command(commands.catalog)
    add("--force", action="store_true", help="build the catalogue although its inputs are unchanged")
    add_drift(add)
    command(commands.knowledge, track="entities", accept_drift=False)(
        "--force", action="store_true", help="build although nothing has changed"
    )

    add = command(commands.train)
    add("--force", action="store_true", help="train although nothing has changed")
    add("--entities", dest="track", action="store_const", const="entities", help="train only that model")
    add_drift(command(commands.annotate))

    add = command(commands.backfill)
    add("first", nargs="?", type=day, metavar="FROM", help="the first UTC day, as YYYY-MM-DD")
    add("last", nargs="?", type=day, metavar="TO", help="the last UTC day, included (default: FROM)")
    add("--stale", action="store_true", help="the days not made by the current versions and overrides")
    add_drift(add)

    add = command(commands.evaluate)
    add("labels", type=Path, metavar="LABELS", help="JSON lines or CoNLL")
    add("--entities", dest="track", action="store_const", const="entities", help="score the entity model")
    add("--errors", action="store_true", help="also list each mistake")

    add = command(commands.sql)
    add("query", nargs="?", metavar="QUERY", help="DuckDB SQL, or - to read it from standard input")
    add("--example", nargs="?", const="", metavar="NAME", help="run an example query; alone, list them")
    add("--format", choices=SQL_FORMATS, help="default: from the ending of --output, else table")
    add("-o", "--output", type=Path, metavar="FILE", help="write here instead of standard output")

    command(commands.status)("--json", action="store_true", help="print JSON, for monitoring")

    add = command(commands.report)
    add("first", nargs="?", type=day, metavar="FROM", help="the city's first day (default: every post)")
    add("last", nargs="?", type=day, metavar="TO", help="the last day, included (default: to the end)")
    add("--min-confidence", type=share, metavar="P", help="count links at least this likely, as in 0.9")
    add("--no-posts", action="store_true", help="write report-no-posts.html, which is safe to pass on")
    add("-o", "--output", metavar="FILE", help="write here instead")

    add = command(commands.review)
    add("--by", metavar="NAME", help="who is checking (default: your login name)")
    add("--port", type=port, default=0, metavar="N", help="default: any free one")
    add("--export", type=Path, metavar="FILE", help="write a queue as .xlsx or .csv instead")
    add("--queue", choices=("measure", "top", "improve"), help="the queue to export (default: measure)")
    add("--posts", type=post_count, metavar="N", help="how many posts to export, up to 10,000")
    add("--import", dest="sheet", type=Path, metavar="FILE", help="save the verdicts in such a sheet")

    add = command(commands.explain)
    add("text", metavar="TEXT", help="a tweet's text")
    add("--point", nargs=2, type=float, metavar=("LAT", "LON"), help="where it was written")
    add("--entities", action="store_true", help="show only the typed entities")
    add("--json", action="store_true", help="print the mentions, or else the entities, as JSON")

    add = command(commands.read)
    add("file", type=Path, metavar="FILE", help="posts, venues or labels, in any supported format")
    add("--as", dest="kind", choices=("posts", "venues", "labels"), help="default: what it seems to hold")
    add("--raw", action="store_true", help="print posts as they are read, even repeated and deleted ones")
    add("--derive-ids", action="store_true", help="make ids from the content where a file has lost them")

    add = command(commands.forget)
    ids = {"nargs": "+", "action": "extend", "default": [], "metavar": "ID"}
    add("--tweet", **ids, help="tweet ids or links, or - to read them from standard input")
    add("--author", **ids, help="author ids, or - to read them from standard input")

    command(commands.rollback)("what", choices=("catalog", "model", "knowledge", "entity-model"))
    return parser


class ShowVersion(argparse.Action):
    """Looks the version up only when asked, as reading package metadata is slow."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print("dlocrl", version("dlocrl"))
        parser.exit()
