"""Reads back the lists and objects that Python, DuckDB and JSON print into a cell."""

import ast
import re
import warnings
from typing import Any

from dlocrl.readers import limits

UNREADABLE = f"cut short, malformed or nested deeper than {limits.JSON_DEPTH} levels"

_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# DuckDB leaves most text bare. A call, such as datetime(2021, 3, 6), is one value.
_BARE = r"""[^\s\[\]{},:='"](?:\((?:[^()]|\([^()]*+\))*+\)|[^\[\]{},:=])*+"""
_TOKEN = re.compile(rf"[\s,:=]*+([\[\]{{}}]|[bu]?(?:{_STRING})|{_BARE})", re.DOTALL)
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,18})(\.\d+)?")


def parse(text: str) -> Any:
    """The list or dict, or None if the text is not exactly one."""
    stack: list[list[Any]] = [[]]
    at = 0
    while token := _TOKEN.match(text, at):
        word, at = token[1], token.end()
        if word in "[{":
            if len(stack) > limits.JSON_DEPTH:
                return None
            stack.append([])
        elif word not in "]}":
            stack[-1].append(_value(word))
        elif len(stack) == 1:
            return None
        else:
            items = stack.pop()
            if word == "}" and len(items) % 2:
                return None
            stack[-1].append(
                items if word == "]" else dict(zip(map(str, items[::2]), items[1::2], strict=True))
            )
    is_whole = len(stack) == len(stack[0]) == 1 and not text[at:].strip()
    return stack[0][0] if is_whole and isinstance(stack[0][0], list | dict) else None


def literal(text: str) -> str:
    """What a quoted string or `b'…'` stands for. Anything else stays as it is."""
    if not re.fullmatch(f"[bu]?(?:{_STRING})", text, re.DOTALL):
        return text
    if "\\" not in text:
        return text.lstrip("bu")[1:-1]
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(re.sub(r"(\\\\)|\\(/)", r"\1\2", text))
    except (SyntaxError, ValueError):
        return text
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    # JSON writes an emoji as two halves.
    return str(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _value(word: str) -> str | float | None:
    word = word.rstrip()
    if word in ("None", "null", "NULL", "nan"):
        return None
    if number := _NUMBER.fullmatch(word):
        return float(word) if number[1] else int(word)
    return literal(word)
