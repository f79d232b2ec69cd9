"""The ids given to `dlocrl forget`. One that could match nothing is refused, lest its tweets seem deleted."""

import re
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

import pyarrow as pa

from dlocrl.errors import DlocrlError
from dlocrl.readers import read_text
from dlocrl.readers.values import as_id, is_rounded
from dlocrl.store.database import connect
from dlocrl.workspace import Workspace


def tweet_ids(given: list[str]) -> list[str]:
    return [re.sub(r".*/status(?:es)?/(\d+).*", r"\1", text) for text in _ids(given)]


def author_ids(workspace: Workspace, given: list[str]) -> list[str]:
    ids = _ids(given)
    if names := {text for text in ids if text.startswith("@") or "/" in text}:
        # A hand-made dump may really have handles in its id column.
        with connect(workspace) as connection:
            stored = connection.execute(
                "SELECT DISTINCT author_id FROM tweets WHERE author_id IN ?", [[*names]]
            )
            names -= {author_id for (author_id,) in stored.fetchall()}
    if names:
        raise DlocrlError(
            f"{min(names)} is a handle or a link, and only account ids are stored. Nothing was deleted."
            " The `tweets` view gives the author_id of any of their tweets."
        )
    return ids


def _ids(given: list[str]) -> list[str]:
    text = " ".join(_standard_input() if text == "-" else text for text in given)
    # A rounded id may hold a decimal comma. Spreadsheets keep long ids whole by writing ="123".
    words = re.findall(r'\d,\d+E\+\d+|[^\s,;"=][^\s,;"]*', text)
    ids = as_id(pa.array(words, pa.string()))
    if rounded := ids.filter(is_rounded(ids)).to_pylist():
        raise DlocrlError(
            f"A spreadsheet has rounded the id {rounded[0]}. Nothing was deleted. Give every digit."
        )
    return list(ids.drop_null().to_pylist())


def _standard_input() -> str:
    """Through a file, as the readers need one, so that a list is read however it was saved."""
    with NamedTemporaryFile(buffering=0) as file:
        file.write(sys.stdin.buffer.read())
        return read_text(Path(file.name))
