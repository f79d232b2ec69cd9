"""A table from 64-bit hashes to row numbers that compiled code can probe and a file can hold."""

import numpy as np

from dlocrl_models.arrays import Array, compiled, inlined

ABSENT = -1
NO_SIEVE = np.full(1, 255, np.uint8)


@compiled
def new_index(capacity: int) -> Array:
    """(slots, 2): a hash, and its row plus one. Zero marks a free slot."""
    slots = 4
    while slots < 2 * capacity:
        slots *= 2
    return np.zeros((slots, 2), np.uint64)


@inlined
def _mixed(value: np.uint64) -> int:
    return int(np.int64((value ^ (value >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93) >> np.uint64(32)))


@inlined
def slot_of(index: Array, value: np.uint64) -> int:
    """The slot that holds this hash, or the free one where it belongs."""
    slot = _mixed(value) & (len(index) - 1)
    while index[slot, 1] != 0 and index[slot, 0] != value:
        slot = (slot + 1) & (len(index) - 1)
    return slot


@inlined
def find(index: Array, value: np.uint64) -> int:
    return int(np.int64(index[slot_of(index, value), 1])) - 1


@compiled
def sieve_of(index: Array) -> Array:
    """A bit for each hash, in a sixteenth of the room. It turns most others away without a cache miss."""
    sieve = np.zeros(len(index), np.uint8)
    for slot in range(len(index)):
        mixed = _mixed(index[slot, 0])
        sieve[mixed & (len(sieve) - 1)] |= (index[slot, 1] != 0) << (mixed >> 29)
    return sieve


@inlined
def find_sieved(index: Array, sieve: Array, value: np.uint64) -> int:
    mixed = _mixed(value)
    return find(index, value) if sieve[mixed & (len(sieve) - 1)] >> (mixed >> 29) & 1 else ABSENT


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
