"""Which columns feed which fields: the usual headers, unless `[columns]` names others."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from dlocrl.readers.nested import with_cells_opened, with_parents
from dlocrl.readers.points import POINT_FIELDS
from dlocrl.readers.records import Chunk, header_key
from dlocrl.readers.tables import Headers
from dlocrl.settings import ColumnSettings

# For each thing that may be missing: the fields that give it, and the words of a header that may hold it.
_LOOK_ALIKES = {
    "time": (
        ("created_at",),
        r"^(?!.*\b(user|author|account|zone)\b).*(date|time)(stamp)?\b|\b(posted|published|day|ts|when|fecha|datum)\b"
        r"|^created\b",
    ),
    "point": (
        tuple(POINT_FIELDS),
        r"lat(it\w*)?\b(?<!flat)|\b(lon|lng|longit\w*|latl\w*|coord\w*|geom\w*|gps|wkt|point|position|easting)\b",
    ),
    "author": (
        ("author_id",),
        r"^(?!.*\b(reply|retweet|quote|mention)).*"
        r"\b(user|author|account|owner|sender|poster|screen|handle|from|uid|usuario)( ?(name|id|handle))?$",
    ),
}


@dataclass
class Usage:
    """What a file was read as: its known formats, and which columns fed each field."""

    formats: list[str] = field(default_factory=list)
    used: list[tuple[str, str]] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)


class Layout:
    def __init__(
        self, fields: Mapping[str, Sequence[str]], settings: ColumnSettings, others: Collection[str] = ()
    ) -> None:
        """`others` are keys that feed no field, but tell one tool's export from another's."""
        self.fields = fields
        self._named = {name: tuple(map(header_key, settings.headers(name))) for name in fields}
        self.wanted = with_parents({*others, *self.keys(*fields)})

    def keys(self, *names: str) -> tuple[str, ...]:
        return tuple(key for name in names for key in (*self._named[name], *self.fields[name]))

    def headers(self, **required: Iterable[str]) -> Headers:
        """The headers to look for in a table. A column of objects may hold a required field."""
        return Headers(self.wanted, {name: with_parents(set(keys)) for name, keys in required.items()})

    def applied(self, chunk: Chunk) -> Chunk:
        """The chunk with the columns of each field chosen. One named in `[columns]` feeds no other field."""
        chunk.columns = with_cells_opened(chunk, self.wanted)
        named = {name: keys for name, keys in self._named.items() if chunk.has(keys)}
        taken = {key for keys in named.values() for key in keys}
        usual = {name: [key for key in keys if key not in taken] for name, keys in self.fields.items()}
        if named.keys() & {"lat_lon", "lon_lat"}:
            usual |= {name: [] for name in POINT_FIELDS}
        chunk.fields = usual | named
        return chunk


def usage_of(chunk: Chunk, formats: Iterable[str] = ()) -> Usage:
    fed = with_parents({key for _, key in chunk.used})
    return Usage(
        formats=list(formats),
        used=[(name, chunk.headers.get(key, key)) for name, key in chunk.used],
        unused=[header for key, header in chunk.headers.items() if key and key not in fed],
    )


def overlooked(chunk: Chunk, things: Iterable[str]) -> list[str]:
    """Warnings of columns that no field knows, and that look like a time, point or author that is missing."""
    known = with_parents({key for keys in chunk.fields.values() for key in keys if key in chunk.columns})
    unknown = [header for key, header in chunk.headers.items() if key not in known]
    warnings = []
    for thing in things:
        names, pattern = _LOOK_ALIKES[thing]
        alike = [header for header in unknown if re.search(pattern, _words(header))]
        if alike and not any(name in names for name, _ in chunk.used):
            warnings.append(
                f"no {thing} was read, and the column {alike[0][:100]!r} went unused. "
                f"If it holds the {thing}, name it as {names[0]} under [columns] in dlocrl.toml."
            )
    return warnings


def _words(header: str) -> str:
    return " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header[:100]).lower()))
