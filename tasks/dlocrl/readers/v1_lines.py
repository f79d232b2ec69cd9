"""Lines of X's API v1.1, the form of most large dumps, parsed by Arrow. Other lines go the usual way."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import reduce
from itertools import compress

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.json import ParseOptions, ReadOptions, read_json

from dlocrl.readers.containers import Member
from dlocrl.readers.json_records import line_records
from dlocrl.readers.layout import Layout
from dlocrl.readers.platforms.x import OWN_POINT, V1
from dlocrl.readers.post_chunks import Gathered, gather
from dlocrl.readers.records import Chunk, batched, header_key
from dlocrl.readers.text import Line, lines
from dlocrl.readers.values import only

# One line that Arrow refuses sends only this many the slower way.
_BLOCK_LINES = 1000

_ID = {"id_str": pa.string(), "id": pa.int64()}
_TEXT = dict.fromkeys(("text", "full_text"), pa.string())
_POST = _ID | _TEXT | {"user": pa.struct(_ID), "extended_tweet": pa.struct(_TEXT), "truncated": pa.bool_()}
_SCHEMA = pa.schema(
    _POST
    | dict.fromkeys(("created_at", "lang", "source"), pa.string())
    | dict.fromkeys(("coordinates", "geo"), pa.struct({"coordinates": pa.list_(pa.float64())}))
    | dict.fromkeys(OWN_POINT, pa.null())
    | {
        "retweeted_status": pa.struct(_POST),
        "edit_history": pa.struct({"edit_tweet_ids": pa.list_(pa.string())}),
    }
)
_PARSING = ParseOptions(explicit_schema=_SCHEMA, unexpected_field_behavior="ignore")


def gather_v1_lines(member: Member, layout: Layout) -> Iterator[Gathered]:
    with ThreadPoolExecutor(min(pa.cpu_count(), 4)) as threads:
        for batch, rejects in batched(lines(member), lambda line: len(line[1])):
            filled = [line for line in batch if not line[1].isspace()]
            blocks = [filled[at : at + _BLOCK_LINES] for at in range(0, len(filled), _BLOCK_LINES)]
            posts = pa.concat_arrays(list(threads.map(_parsed, blocks or [[]])))
            columns = {header_key(name): _column(posts, str(paths)) for name, paths in V1.fields.items()}
            needed = (posts.field("user"), columns["tweetid"], columns["text"], columns["createdat"])
            is_post = reduce(pc.and_, map(pc.is_valid, needed))
            others = compress(filled, pc.invert(is_post).to_pylist())
            parts = gather(line_records([*others, *rejects]), layout)
            first = next(parts, Gathered())
            if is_post.true_count:
                chunk = Chunk(columns, [number for number, _ in filled], fields=layout.fields)
                first.chunks.append((V1, chunk.filter(is_post) if is_post.false_count else chunk))
            yield first
            yield from parts


def _parsed(block: list[Line]) -> pa.StructArray:
    """A row for each line. If Arrow refuses any line, every row is null."""
    text = b"".join([line for _, line in block])
    with suppress(pa.ArrowInvalid):
        table = read_json(pa.BufferReader(text), ReadOptions(False, len(text) + 1), _PARSING)
        table.validate(full=True)
        if len(table) == len(block):
            return table.to_struct_array().combine_chunks()
    return pa.nulls(len(block), pa.struct(_SCHEMA))


def _column(posts: pa.StructArray, paths: str) -> pa.Array:
    """For each post, the first of these paths that holds a value, as in `json_records.path`."""
    found = []
    for steps in paths.split():
        values = posts
        for step in steps.split("."):
            if step.isdigit():
                values = pc.list_element(
                    only(pc.greater(pc.list_value_length(values), int(step)), values), int(step)
                )
            else:
                values = pc.struct_field(values, step)
        values = values.cast(pa.string()) if values.type == pa.int64() else values
        found.append(only(pc.not_equal(values, ""), values) if values.type == pa.string() else values)
    return found[0] if len(found) == 1 else pc.coalesce(*found)
