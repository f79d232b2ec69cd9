"""Page titles as the knowledge base spells them: decoded, with spaces."""

import re
import unicodedata
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.readers.values import as_text, each_distinct, matches, not_blank, where

_ADDRESS = re.compile(
    r"(?i)<?https?://[\w.-]*(?:dbpedia\.org/(?:resource|page)|wikipedia\.org/wiki)/([^#>]*)"
)


def readable_title(title: str) -> str:
    """A plain title, from a title or from the address of a DBpedia resource or a Wikipedia page."""
    if address := _ADDRESS.match(title.strip()):
        title = unquote(address[1])
    return " ".join(unicodedata.normalize("NFC", title).replace("_", " ").split())


def readable_titles(values: pa.Array) -> pa.Array:
    """`readable_title` of each, or null where blank."""
    text = as_text(values)
    is_unusual = matches(text, r"[^ -~]|^[ _]|[ _]$|[ _]{2}|://")
    text = where(is_unusual, text, lambda unusual: each_distinct(unusual, readable_title, pa.string()))
    return not_blank(pc.replace_substring(text, "_", " "))
