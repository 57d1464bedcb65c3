"""Hashes of uploaded rows: one that decides a row's split, and one by which the ledger recognises a measurement.

Stored runs and ledgers rest on both, so they never change.
"""

import numpy as np

from pacviz.common.model import Floats

_DROPPED_BITS = 29  # of a float64's 52, which leaves single precision
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def _mixed(words: Floats) -> Floats:
    """SplitMix64's output function, in which each bit of a 64-bit word changes about half of the result's bits."""
    words = words + _GOLDEN_RATIO
    words = (words ^ (words >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> 27)) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> 31)


def _number_hashes(numbers: Floats) -> Floats:
    """A hash of each number to about seven digits, since saving a file again often changes the last ones."""
    bits = (numbers.astype(np.float64) + 0.0).view(np.uint64)  # adding 0 turns −0 into 0
    rounded = (bits + (1 << (_DROPPED_BITS - 1))) >> _DROPPED_BITS
    return _mixed(rounded)


def _is_repeated(words: Floats) -> Floats:
    _, group, sizes = np.unique(words, return_inverse=True, return_counts=True)
    return sizes[group] > 1


def _earlier_copies(words: Floats) -> Floats:
    """For each word, how many equal ones come before it."""
    order = np.argsort(words, kind="stable")
    first_copy = np.searchsorted(words[order], words[order])
    copies = np.empty_like(words)
    copies[order] = np.arange(len(words)) - first_copy
    return copies


def split_hashes(places: Floats, values: Floats) -> Floats:
    """A 64-bit hash for each row, which stands in for an independent uniform draw.

    A row is hashed by its place, so that it keeps its hash when other fields are chosen or their units are corrected.
    No two rows may share a draw. So rows at one place are told apart by their values, and equal rows by a count.

    Args:
        places: The coordinates, as (row, coordinate).
        values: The fields, as (row, field).
    """
    hashes = np.zeros(len(places), np.uint64)
    for coordinate in _number_hashes(places).T:
        hashes = _mixed(hashes + coordinate)
    shared = _is_repeated(hashes)
    with_values = _mixed(hashes[shared] + _number_hashes(values[shared]).sum(axis=1))
    hashes[shared] = _mixed(with_values + _earlier_copies(with_values))
    return hashes


def fingerprints(places: Floats, values: Floats) -> Floats:
    """A 64-bit hash of each value with its place, as (row, field). No choice of fields or order of columns moves it."""
    return _mixed(_number_hashes(places).sum(axis=1, keepdims=True) + _number_hashes(values))
