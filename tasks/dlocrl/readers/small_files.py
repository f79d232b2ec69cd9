"""Settings and hand-kept tables. They are read whole, and one bad row is an error: nothing is set aside."""

import io
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.errors import RefusedFileError
from dlocrl.readers import limits
from dlocrl.readers.containers import Member, members
from dlocrl.readers.files import naming
from dlocrl.readers.records import header_key
from dlocrl.readers.tables import Headers, table_chunks
from dlocrl.readers.text import as_utf8, decode
from dlocrl.readers.values import not_blank


def read_text(path: Path) -> str:
    with naming(path):
        _check_size(path)
        return text_of(path.read_bytes())


def text_of(data: bytes) -> str:
    """The text of bytes in UTF-8, UTF-16 or cp1252, with LF between lines."""
    member = as_utf8(Member("", "text", io.BytesIO(data), data))
    try:
        return decode(member.content.read()).replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise RefusedFileError("unknown_format", "it is not UTF-8 or cp1252. Save it as UTF-8.") from None


def read_table(
    path: Path, columns: Mapping[str, Iterable[str]], required: Collection[str] | None = None
) -> pa.Table:
    """A table of the `columns` as trimmed text, null where blank, and each row's `line`.

    `columns` gives each one's other header spellings. All are required, unless `required` names some.
    """
    keys = {name: [header_key(header) for header in (name, *others)] for name, others in columns.items()}
    needed = {name: keys[name] for name in (columns if required is None else required)}
    headers = Headers({key for choices in keys.values() for key in choices}, needed)
    schema = pa.schema([*((name, pa.string()) for name in columns), ("line", pa.int64())])
    tables = [schema.empty_table()]
    with naming(path):
        _check_size(path)
        for chunk in (chunk for member in members(path) for chunk in table_chunks(as_utf8(member), headers)):
            for reject in chunk.rejects:
                raise RefusedFileError("bad_row", f"line {reject.line}: {reject.reason}.")
            cells = [pc.utf8_trim_whitespace(chunk.pick(choices, not_blank)) for choices in keys.values()]
            tables.append(pa.table([*cells, pa.array(chunk.lines, pa.int64())], schema=schema))
    return pa.concat_tables(tables)


def _check_size(path: Path) -> None:
    if path.stat().st_size > limits.SMALL_FILE_BYTES:
        raise RefusedFileError("too_large", f"it is larger than {limits.SMALL_FILE_BYTES // limits.MIB} MiB.")
