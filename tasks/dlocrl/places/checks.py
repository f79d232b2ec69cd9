"""The label files that `dlocrl review` keeps. They are ordinary labels, with a few more keys."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

import msgspec
import pyarrow as pa
from msgspec.structs import asdict

from dlocrl.errors import DlocrlError
from dlocrl.lake.deletions import Deletions
from dlocrl.lake.locations import write_file
from dlocrl.schema.store import TWEETS
from dlocrl.workspace import Workspace
from dlocrl_models.labels import LabelledTweet

# Their names make them these splits, so what Measure checks is never trained on.
MEASURE_FILE = "test-review.jsonl"
TEACHING_FILE = "train-review.jsonl"
FILES = (MEASURE_FILE, TEACHING_FILE)
_POSTS = pa.schema(map(TWEETS.arrow.field, ("tweet_id", "author_id", "server_id", "edited_at", "lat", "lon")))
_POSTS = _POSTS.append(pa.field("line", pa.int64()))


class Check(LabelledTweet, frozen=True):
    """A reviewed post. Measure draws each `stratum` at its own rate; `share` is its part of all posts."""

    queue: str = ""
    checked_by: str = ""
    stratum: str = ""
    share: float = 0.0
    # Deletions name a post by these too.
    server_id: str | None = None
    edited_at: datetime | None = None


def read_checks(workspace: Workspace, name: str) -> list[Check]:
    path = workspace.inbox("labels") / name
    checks = []
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else [], 1):
        try:
            checks += [msgspec.json.decode(line.decode("utf-8-sig"), type=Check)] if line.strip() else []
        except (msgspec.DecodeError, UnicodeDecodeError) as fault:
            raise DlocrlError(
                f"inbox/labels/{name}, line {number}: {fault}. Mend the line, or remove it."
            ) from fault
    return checks


def write_checks(workspace: Workspace, name: str, checks: Sequence[Check]) -> None:
    path = workspace.inbox("labels") / name
    if checks:
        write_file(path, msgspec.json.Encoder().encode_lines(checks))
    else:
        path.unlink(missing_ok=True)


class _Post(msgspec.Struct):
    """The fields that a deletion needs, so that a typing mistake in another cannot hold it up."""

    id: str | int
    author_id: str | int | None = None
    server_id: str | None = None
    edited_at: datetime | None = None
    lat: float | None = None
    lon: float | None = None


def erase_checks(workspace: Workspace, deletions: Deletions) -> None:
    """Drops the posts that have been deleted or edited since, and the points that have been scrubbed."""
    for path in (workspace.inbox("labels") / name for name in FILES):
        lines, posts = dict(enumerate(path.read_bytes().splitlines() if path.exists() else [])), {}
        for number, line in lines.items():
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                post = msgspec.json.decode(line.decode("utf-8-sig"), type=_Post, strict=False)
                ids = {"tweet_id": str(post.id), "author_id": post.author_id and str(post.author_id)}
                posts[number] = asdict(post) | ids | {"line": number}
        stays = {
            row["line"]: row
            for row in deletions.apply(pa.Table.from_pylist([*posts.values()], _POSTS)).to_pylist()
        }
        kept = {number: line for number, line in lines.items() if number in stays or number not in posts}
        for number in (number for number, row in stays.items() if row["lat"] != posts[number]["lat"]):
            scrubbed = msgspec.json.decode(lines[number].decode("utf-8-sig")) | {"lat": None, "lon": None}
            kept[number] = msgspec.json.encode(scrubbed)
        if not kept:
            path.unlink(missing_ok=True)
        elif kept != lines:
            write_file(path, b"".join(line + b"\n" for line in kept.values()))
