"""The compiled loop for paired rollouts, into which each environment inlines its own step."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding
from numba.extending import get_cython_function_address

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import compiled, subroutine
from jdrl_gui.envs.simulator import CompiledBatch

# By name and not by address, so that its callers can be cached.
binding.add_symbol(
    "jdrl_ndtri", get_cython_function_address("scipy.special.cython_special", "ndtri")
)
_ndtri: Any = numba.types.ExternalFunction("jdrl_ndtri", numba.float64(numba.float64, numba.intc))


@subroutine(inlined=True)
def normal(uniform: float) -> float:
    """`draws.normal` for compiled code."""
    return float(_ndtri(max(uniform, 1e-17), 0))


@compiled(inline="always")
def roll_out(
    advance: Callable[..., tuple[int, float, float, bool]],
    constants: Any,
    size: int,
    places: Array,
    draws_action: bool,
    draws_outcome: bool,
    normals: int,
    batch: CompiledBatch,
    rng: np.random.Generator,
) -> tuple[int, int]:
    """Fill the batch's returns until its steps are spent. Return the rollouts and steps played.

    Its caller must be compiled with `_nrt=False`, as counting references is ten times the work.

    Args:
        advance: Called with the constants, the states [branches, size], a branch, its action or −1
            for the policy's, the draws [branches, 2 + normals], and the row of them to use. It
            steps that state in place, and returns the action, reward, discount and termination.
        size: Of a state. As a constant, it lets the compiler unroll the copies.
        places: By a state's first number, equal where the coupling takes two states for the same.
            It is empty if branches never meet again.
        draws_action: Whether a row of draws begins with a uniform for the policy.
        draws_outcome: Whether a uniform for the environment follows that.
        normals: How many standard normal numbers end the row.
    """
    starts, returns, trace, shifts = batch.starts, batch.returns, batch.trace, batch.shifts
    (states, weights, before, draws), branches, spent = batch.scratch, starts.shape[1], 0
    compares = batch.shares_together and not batch.shares_apart and len(places) > 0
    for row in range(len(returns)):
        if spent >= batch.most_steps:
            return row, spent
        way = np.searchsorted(batch.start_ends, rng.random(), "right") if len(starts) > 1 else 0
        live, step, tracing = branches, 0, len(trace) > 0 and row == len(returns) - 1
        for branch in range(np.uint64(branches)):  # unsigned, so no index wraps around
            weights[branch] = 1.0
            for k in range(size):
                states[branch, k] = starts[way, branch, k]
        while live and step < batch.longest:
            shares, is_first = batch.shares_apart or step == 0, True
            source: Any = np.uint64(0)
            for branch in range(np.uint64(branches)):
                weight, draws_anew = weights[branch], is_first or not shares
                if compares:
                    before[branch] = places[int(states[branch, 0])] if weight else -1
                    for other in range(branch):
                        if draws_anew and before[other] == before[branch]:
                            source, draws_anew = other, False
                if not weight:  # it has ended
                    continue
                if draws_anew:
                    if draws_action:
                        draws[branch, 0] = rng.random()
                    if is_first and step < len(shifts):
                        draws[branch, 1] = (shifts[step] + row * batch.strides[step]) % 1.0
                    elif draws_outcome:
                        draws[branch, 1] = rng.random()
                    for k in range(normals):
                        draws[branch, 2 + k] = rng.standard_normal()
                    source, is_first = branch, False
                forced = np.int64(branch) if batch.per_action and step == 0 else -1
                action, paid, discount, ended = advance(
                    constants, states, branch, forced, draws, source
                )
                returns[np.uint64(row), branch] += weight * paid
                if tracing:
                    trace[step + 1, branch, 0], trace[step + 1, branch, 1] = action + 1, paid
                    for k in range(size):
                        trace[0, branch, 2 + k] = starts[way, branch, k]
                        trace[step + 1, branch, 2 + k] = states[branch, k]
                weights[branch] = weight * discount
                if ended or weight * discount <= batch.negligible:
                    weights[branch], live = 0.0, live - 1
            step, spent = step + 1, spent + branches
        batch.cut[row] = live > 0
    return len(returns), spent
