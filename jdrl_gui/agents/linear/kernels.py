"""The sequential loops, compiled. Arrays are [runs, steps] unless noted."""

import math

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import compiled

_NEGLIGIBLE_TRACE = 1e-16
_FEW_FEATURES = 16
DIVERGED = 1e150  # its square is still finite


@compiled()
def walk(
    chain: tuple[Array, ...],
    start_ends: Array,
    time_limit: int,
    position: Array,
    count: int,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array, Array, Array]:
    """Follow a Markov chain, whose tables are [states, outcomes], for `count` steps of each run.

    `position` [runs, 3] holds each run's state (−1 between episodes), its episode's length and the
    discount into it. Returns the states, next states, rewards, and the discounts γₜ₊₁ and γₜ.
    """
    ends, next_state, reward, noise, discount, terminal = chain
    shape, noisy = (len(position), count), noise.any()
    states, next_states = np.empty(shape, np.uint32), np.empty(shape, np.uint32)
    rewards, discounts, previous = np.empty(shape), np.empty(shape), np.empty(shape)
    for run in range(len(position)):
        state, elapsed, entered = int(position[run, 0]), int(position[run, 1]), position[run, 2]
        for t in range(count):
            if state < 0:
                state = int(np.searchsorted(start_ends, rng.random(), "right"))
                elapsed, entered = 0, 0.0
            uniform, way = rng.random(), 0
            for other in range(ends.shape[1] - 1):  # an early exit could not be predicted
                way += uniform >= ends[state, other]
            taken = np.uint64(state), np.uint64(way)  # unsigned, so numba adds no wrap-around
            states[run, t], next_states[run, t] = state, next_state[taken]
            rewards[run, t] = reward[taken] + (noise[taken] * rng.standard_normal() if noisy else 0)
            previous[run, t], discounts[run, t], entered = entered, discount[taken], discount[taken]
            elapsed += 1
            state = -1 if terminal[taken] or elapsed >= time_limit else next_state[taken]
        position[run] = float(state), float(elapsed), entered
    return states, next_states, rewards, discounts, previous


@compiled(fastmath={"contract"})  # each step waits on the one before
def td_lambda(
    weights: Array,
    traces: Array,
    indices: Array,
    values: Array,
    rows: Array,
    next_rows: Array,
    cumulants: Array,
    discounts: Array,
    previous_discounts: Array,
    trace_decay: float,
    step_size: float,
    schedule: Array,
    bound: float,
) -> tuple[Array, Array, int]:
    """z ← x + γₜλz;  δ = c + γₜ₊₁ w·x′ − w·x;  w ← w + αδz, clipped to ±`bound`.

    `previous_discounts` is γₜ, and 0 where an episode begins. Returns each δ, each w·x′ from
    before the update, and the first step at which a run diverged, or −1.
    """
    errors, next_values = np.empty(rows.shape), np.empty(rows.shape)
    active, diverged_at = np.empty(weights.shape[1], np.uint32), -1
    for run in range(len(rows)):
        w, z, count = weights[run], traces[run], 0
        for feature in range(len(z)):
            if z[feature] != 0:
                active[count] = feature
                count += 1
        for t in range(rows.shape[1]):
            row, next_row, value, next_value = rows[run, t], next_rows[run, t], 0.0, 0.0
            for k in range(indices.shape[1]):
                value += w[indices[row, k]] * values[row, k]
                next_value += w[indices[next_row, k]] * values[next_row, k]
            error = cumulants[run, t] + discounts[run, t] * next_value - value
            if not abs(error) < DIVERGED:
                diverged_at = t if diverged_at < 0 else min(t, diverged_at)
                break
            errors[run, t], next_values[run, t] = error, next_value
            change = step_size * schedule[t] * error

            if trace_decay == 0:
                for k in range(indices.shape[1]):
                    feature = indices[row, k]
                    w[feature] = min(max(w[feature] + change * values[row, k], -bound), bound)
                continue
            decay, kept = previous_discounts[run, t] * trace_decay, 0
            if indices.shape[1] == len(w) <= _FEW_FEATURES:  # every feature is on at every step
                for k in range(len(w)):
                    feature = indices[row, k]
                    z[feature] = decay * z[feature] + values[row, k]
                    w[feature] += change * z[feature]
                for feature in range(len(w) if bound < math.inf else 0):
                    w[feature] = min(max(w[feature], -bound), bound)
                continue
            # Only the features with a trace, so that the cost does not grow with w.
            for place in range(count):
                feature = active[place]
                z[feature] *= decay
                if z[feature] > _NEGLIGIBLE_TRACE:
                    active[kept] = feature
                    kept += 1
                else:
                    z[feature] = 0.0
            count = kept
            for k in range(indices.shape[1]):
                feature = indices[row, k]
                if z[feature] == 0 and values[row, k] > 0:
                    active[count] = feature
                    count += 1
                z[feature] += values[row, k]
            for place in range(count):
                feature = active[place]
                w[feature] = min(max(w[feature] + change * z[feature], -bound), bound)
    return errors, next_values, diverged_at


@compiled(inline="always")
def _softmax(weights: Array, indices: Array, values: Array, out: Array) -> None:
    out[:] = 0.0
    for k in range(len(indices)):
        logits, value = weights[indices[k]], values[k]
        for atom in range(len(out)):
            out[atom] += value * logits[atom]
    largest, total = out.max(), 0.0
    for atom in range(len(out)):
        out[atom] = math.exp(out[atom] - largest)
        total += out[atom]
    out *= 1 / total


@compiled()
def categorical_td(
    weights: Array,
    atoms: Array,
    indices: Array,
    values: Array,
    rows: Array,
    next_rows: Array,
    rewards: Array,
    discounts: Array,
    step_sizes: Array,
) -> None:
    """W ← W + α x (m − p)ᵀ, for weights [runs, features, atoms] and m the projection (B.6)."""
    last = len(atoms) - 1
    per_atom = last / (atoms[last] - atoms[0])
    now, after, change = np.empty(last + 1), np.empty(last + 1), np.empty(last + 1)
    for run in range(len(rows)):
        w = weights[run]
        for t in range(rows.shape[1]):
            row, next_row = rows[run, t], next_rows[run, t]
            _softmax(w, indices[row], values[row], now)
            _softmax(w, indices[next_row], values[next_row], after)
            for atom in range(last + 1):
                change[atom] = -now[atom]
            for atom in range(last + 1):
                place = (rewards[run, t] + discounts[run, t] * atoms[atom] - atoms[0]) * per_atom
                place = min(max(place, 0.0), last)
                below = min(int(place), last - 1)
                change[below] += after[atom] * (below + 1 - place)
                change[below + 1] += after[atom] * (place - below)
            for k in range(indices.shape[1]):
                logits, rate = w[indices[row, k]], step_sizes[t] * values[row, k]
                for atom in range(last + 1):
                    logits[atom] += rate * change[atom]
