"""Array types and helpers shared by every layer."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
T = TypeVar("T")

ROUNDING = 1e-13
"""Numbers that differ by less than this share of their size are taken to be equal."""


def under(name: str, members: Mapping[str, T]) -> dict[str, T]:
    """Prefix each key with "name/"."""
    return {f"{name}/{key}": each for key, each in members.items()}


def group(arrays: Arrays, name: str) -> Arrays:
    """The inverse of `under`: the arrays whose keys have that prefix, without it."""
    prefix = f"{name}/"
    return {
        key.removeprefix(prefix): each for key, each in arrays.items() if key.startswith(prefix)
    }


def interval_overlap(low: Array, high: Array, other_low: Array, other_high: Array) -> Array:
    """The length that two intervals have in common, elementwise."""
    return np.asarray(np.maximum(np.minimum(high, other_high) - np.maximum(low, other_low), 0.0))


def weighted_correlation(first: Array, second: Array, weights: Array) -> float:
    covariance = np.cov(first, second, aweights=weights, ddof=0)
    spread = np.sqrt(covariance[0, 0] * covariance[1, 1])
    return float(covariance[0, 1] / spread) if spread > 0 else np.nan


def merged_rows(keys: Array, weights: Array) -> tuple[Array, Array]:
    """The index of one row for each distinct row of the integers `keys`, and their total weights.

    Rows are compared by a 64-bit hash, since `unique` along an axis is ten times slower.
    """
    hashes = np.zeros(len(keys), dtype=np.uint64)
    for column in keys.T:
        hashes = (hashes ^ column.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    order = np.argsort(hashes)
    hashes = hashes[order]
    starts = np.flatnonzero(np.concatenate([[True], hashes[1:] != hashes[:-1]])[: len(order)])
    return order[starts], np.add.reduceat(weights[order], starts)


def up_to_rounding(values: Array) -> Array:
    """Integers that are equal where the values differ only by rounding."""
    quantum = ROUNDING * np.abs(values).max(initial=0.0) or 1.0
    return np.asarray(np.rint(values / quantum).astype(np.int64))


def softmax(logits: Array) -> Array:
    """Along the last axis."""
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return np.asarray(weights / weights.sum(-1, keepdims=True))
