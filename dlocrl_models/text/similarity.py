"""String similarities that compiled code can call, on arrays of bytes."""

import numpy as np

from dlocrl_models.arrays import Array, compiled, inlined

LONGEST = 63


@inlined
def jaro_winkler(a: Array, b: Array) -> float:
    """Of the first `LONGEST` bytes: which of them are matched is kept in the bits of an integer."""
    a, b = a[:LONGEST], b[:LONGEST]
    reach = max(max(len(a), len(b)) // 2 - 1, 0)
    in_a = in_b = matched = 0
    for i in range(len(a)):
        for j in range(max(i - reach, 0), min(i + reach + 1, len(b))):
            if a[i] == b[j] and not in_b >> j & 1:
                in_a, in_b, matched = in_a | 1 << i, in_b | 1 << j, matched + 1
                break
    if not matched:
        return 0.0
    j = out_of_order = 0
    for i in range(len(a)):
        if in_a >> i & 1:
            while not in_b >> j & 1:
                j += 1
            out_of_order += a[i] != b[j]
            j += 1
    jaro = (matched / len(a) + matched / len(b) + (matched - out_of_order // 2) / matched) / 3
    prefix = 0
    while prefix < min(len(a), len(b), 4) and a[prefix] == b[prefix]:
        prefix += 1
    return jaro + 0.1 * prefix * (1 - jaro) if jaro > 0.7 else jaro


@compiled
def new_edit_table() -> Array:
    return np.empty((LONGEST + 1, LONGEST + 1), np.int32)


@inlined
def is_within_edits(a: Array, b: Array, most: int, table: Array) -> bool:
    """An edit adds, drops or changes a byte, or swaps two neighbours."""
    if abs(len(a) - len(b)) > most or max(len(a), len(b)) > LONGEST:
        return False
    for j in range(len(b) + 1):
        table[0, j] = j
    for i in range(1, len(a) + 1):
        table[i, 0] = least = i
        for j in range(1, len(b) + 1):
            edits = min(
                table[i - 1, j] + 1, table[i, j - 1] + 1, table[i - 1, j - 1] + (a[i - 1] != b[j - 1])
            )
            if i > 1 and j > 1 and a[i - 1] == b[j - 2] and a[i - 2] == b[j - 1]:
                edits = min(edits, table[i - 2, j - 2] + 1)
            table[i, j], least = edits, min(least, edits)
        if least > most:
            return False
    return bool(table[len(a), len(b)] <= most)
