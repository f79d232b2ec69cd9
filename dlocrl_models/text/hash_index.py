"""A table from 64-bit hashes to row numbers that compiled code can probe and a file can hold."""

import numpy as np

from dlocrl_models.arrays import Array, compiled, inlined

ABSENT = -1


@compiled
def new_index(capacity: int) -> Array:
    """(slots, 2): a hash, and its row plus one. Zero marks a free slot."""
    slots = 4
    while slots < 2 * capacity:
        slots *= 2
    return np.zeros((slots, 2), np.uint64)


@inlined
def slot_of(index: Array, value: np.uint64) -> int:
    """The slot that holds this hash, or the free one where it belongs."""
    mixed = (value ^ (value >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    slot = int(np.int64(mixed >> np.uint64(32)) & (len(index) - 1))
    while index[slot, 1] != 0 and index[slot, 0] != value:
        slot = (slot + 1) & (len(index) - 1)
    return slot


@inlined
def find(index: Array, value: np.uint64) -> int:
    return int(np.int64(index[slot_of(index, value), 1])) - 1


@compiled
def find_all(index: Array, values: Array) -> Array:
    rows = np.empty(len(values), np.int64)
    for i in range(len(values)):
        rows[i] = find(index, values[i])
    return rows


@compiled
def build_index(values: Array) -> Array:
    """The first of equal hashes keeps the slot."""
    index = new_index(len(values))
    for row in range(len(values)):
        slot = slot_of(index, values[row])
        if index[slot, 1] == 0:
            index[slot, 0] = values[row]
            index[slot, 1] = row + 1
    return index
