"""Randomness as explicit uniform random numbers ("draws"), and how branches share them."""

from typing import Literal, Protocol, get_args

import numpy as np

from jdrl_gui.base.arrays import Array

Coupling = Literal["shared", "same-state", "first-step"]
COUPLINGS: tuple[Coupling, ...] = get_args(Coupling)


class Uniforms(Protocol):
    def random(self, size: tuple[int, ...], /) -> Array: ...


def shares_draws(coupling: Coupling, same_state: Array) -> Array:
    """Whether two branches use the same draws on a step after the first."""
    return (
        same_state if coupling == "same-state" else np.full_like(same_state, coupling == "shared")
    )


def same_states(first: Array, second: Array, batch_axes: int = 1) -> Array:
    """Equality of states, over the leading `batch_axes` axes."""
    equal = first == second
    return np.asarray(equal.all(axis=tuple(range(batch_axes, equal.ndim))))


def coupled_draws(coupling: Coupling, states: Array, count: int, rng: Uniforms) -> Array:
    """Uniforms [groups, branches, count] for a later step of `states` [groups, branches, ...]."""
    groups, branches = states.shape[:2]
    if coupling == "shared":
        return np.repeat(rng.random((groups, 1, count)), branches, axis=1)
    draws = rng.random((groups, branches, count))
    if coupling == "first-step":
        return draws
    first_in_state = same_states(states[:, :, None], states[:, None, :], batch_axes=3).argmax(2)
    return np.take_along_axis(draws, first_in_state[:, :, None], axis=1)


def intervals(probabilities: Array) -> tuple[Array, Array]:
    """The subinterval of [0, 1) that selects each outcome along the last axis, in listed order."""
    high = np.cumsum(probabilities, axis=-1)
    high = high / high[..., -1:]
    return np.concatenate([np.zeros_like(high[..., :1]), high[..., :-1]], axis=-1), high


def choose(probabilities: Array, uniforms: Array) -> Array:
    """The outcome that each uniform selects."""
    return np.asarray((uniforms[..., None] >= intervals(probabilities)[1]).sum(-1))


def spread(uniforms: Array, count: int) -> Array:
    """[batch, count] independent uniforms, as a function of one for each row (by SplitMix64)."""
    steps = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = np.ascontiguousarray(uniforms, dtype=np.float64).view(np.uint64)[:, None] + steps
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray((((bits ^ (bits >> np.uint64(31))) >> np.uint64(12)) + 0.5) / 2.0**52)


def normal(uniforms: Array) -> Array:
    """Standard normal draws, one per uniform."""
    from scipy.special import ndtri  # the window opens sooner without it

    return np.asarray(ndtri(np.maximum(uniforms, 1e-17)))
