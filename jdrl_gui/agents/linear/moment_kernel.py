"""Moment TD's sequential loop, compiled. Arrays are [runs, steps] unless noted."""

import numpy as np

from jdrl_gui.agents.linear.kernels import DIVERGED
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import compiled

_NEGLIGIBLE_TRACE = 1e-8


@compiled()
def moment_td_lambda(
    weights: Array,
    traces: Array,
    indices: Array,
    values: Array,
    rows: Array,
    next_rows: Array,
    errors: Array,
    discounts: Array,
    previous_discounts: Array,
    trace_decay: float,
    step_sizes: Array,
) -> int:
    """TD(λ) for mₙ(s) = E[(G − v(s))ⁿ], from the value learner's `errors` δ.

    G − v(S) = δ + γ (G′ − v(S′)), so the target of mₙ is Σₖ B[n, k] mₖ(S′), where
    B[n, k] = C(n, k) δⁿ⁻ᵏ γᵏ and m₀ = 1. A later error in one moment is an error in each higher
    moment of an earlier state, so a feature's trace is a matrix: Z ← x I + λ Z B;  w ← w + α Z Δ.

    `weights` is [runs, features, moments] and `traces` [runs, features, moments, moments].
    Returns the first step at which a run diverged, or −1.
    """
    size, order = weights.shape[1:]
    shift, change, after = np.zeros((order + 1, order + 1)), np.empty(order), np.ones(order + 1)
    shift[0, 0], diverged_at = 1.0, -1
    # Only the features that have a trace are visited. They lie side by side, so loops vectorise.
    z, active, step = np.zeros((order, order, size)), np.empty(size, np.uint32), np.empty(size)
    for run in range(len(rows)):
        w, places, count = weights[run], np.full(size, -1), 0
        for feature in range(size):
            if traces[run, feature, 0, 0] != 0:
                active[count], places[feature] = feature, count
                for n in range(order):
                    for k in range(order):
                        z[n, k, count] = traces[run, feature, n, k]
                count += 1
        for t in range(rows.shape[1]):
            row, next_row, sound = rows[run, t], next_rows[run, t], True
            error, discount = errors[run, t], discounts[run, t]
            for n in range(1, order + 1):
                now, later = 0.0, 0.0
                for k in range(indices.shape[1]):
                    now += w[indices[row, k], n - 1] * values[row, k]
                    later += w[indices[next_row, k], n - 1] * values[next_row, k]
                after[n], shift[n, 0] = later, error * shift[n - 1, 0]
                target = shift[n, 0]
                for k in range(1, n + 1):  # by Pascal's rule
                    shift[n, k] = error * shift[n - 1, k] + discount * shift[n - 1, k - 1]
                    target += shift[n, k] * after[k]
                sound &= abs(target - now) < DIVERGED
                change[n - 1] = step_sizes[t] * (target - now)
            if not sound:
                diverged_at = t if diverged_at < 0 else min(t, diverged_at)
                break
            if trace_decay == 0:
                for k in range(indices.shape[1]):
                    for n in range(order):
                        w[indices[row, k], n] += change[n] * values[row, k]
                continue

            for place in range(count - 1, -1, -1):
                if previous_discounts[run, t] == 0 or abs(z[0, 0, place]) < _NEGLIGIBLE_TRACE:
                    count -= 1
                    dropped, active[place] = active[place], active[count]
                    places[active[place]], places[dropped] = place, -1
                    for n in range(order):
                        for k in range(n + 1):
                            z[n, k, place], z[n, k, count] = z[n, k, count], 0.0
            for k in range(indices.shape[1]):
                feature = indices[row, k]
                if values[row, k] != 0:
                    if places[feature] < 0:
                        active[count], places[feature] = feature, count
                        count += 1
                    for n in range(order):
                        z[n, n, places[feature]] += values[row, k]
            for n in range(order):
                step[:count] = 0.0
                for k in range(n + 1):
                    own, share, decay = z[n, k], change[k], trace_decay * shift[k + 1, k + 1]
                    for place in range(count):
                        step[place] += own[place] * share
                        own[place] *= decay
                    for j in range(k + 1, n + 1):
                        other, decay = z[n, j], trace_decay * shift[j + 1, k + 1]
                        for place in range(count):
                            own[place] += other[place] * decay
                for place in range(count):
                    w[active[place], n] += step[place]
        traces[run] = 0.0
        for place in range(count):
            for n in range(order):
                for k in range(n + 1):
                    traces[run, active[place], n, k], z[n, k, place] = z[n, k, place], 0.0
    return diverged_at
