"""One update: the forward pass, the loss, the backward pass, Adam and the target network."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.deep.compiled.elementary import f4
from jdrl_gui.agents.deep.compiled.network import (
    Network,
    Trace,
    backward,
    forward,
    greedy,
    layer_of,
)
from jdrl_gui.agents.deep.compiled.targets import Targets
from jdrl_gui.agents.deep.experience.replay import Batch
from jdrl_gui.agents.deep.joint import LEAST_SCALE, RESCALE_RATE
from jdrl_gui.agents.deep.learner import BETAS, EPSILON, LARGEST_GRADIENT
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import LOOSE, compiled, subroutine

SETS = ("online", "target", "average", "exp_avg", "exp_avg_sq")
ONLINE, TARGET, AVERAGE, _MOMENTUM, _SQUARES, GRADIENT = range(len(SETS) + 1)
STEPS, LOGGED, TAUGHT = range(3)
_TINY = 1e-30  # numbers are dropped before they become subnormal, and slow


class State(NamedTuple):
    network: Network
    weights: Array
    """A row for each of `SETS`, and one for the gradient."""
    tallies: Array
    """Adam's steps, the sum of the logged loss, and 1 once there are targets."""
    trace: Trace
    batch: Batch[Array]
    """Observations are [batch × branches, inputs], and actions [batch × branches]."""
    targets: Targets
    scaled: int
    controls: bool
    target_rate: float


@compiled()
def update(state: State, loss: Callable[[Targets], float], rate: float) -> bool:
    """Learn from the batch. If the loss is not finite, keep the weights and return False."""
    network, batch, targets, trace = state.network, state.batch, state.targets, state.trace
    ahead, chosen = batch.next_observations, batch.next_actions
    if state.controls:  # double Q-learning: the online network chooses
        chosen = greedy(network, state.weights[ONLINE], ahead, chosen, trace)
    for row in range(len(targets.merged) if targets.forks else 0):
        same = chosen[2 * row] == chosen[2 * row + 1]
        for k in range(ahead.shape[1]):
            same &= ahead[2 * row, k] == ahead[2 * row + 1, k]
        targets.merged[row] = same
    return descend(state, differentiate(state, loss, chosen), rate)


@compiled(_nrt=False)
def differentiate(state: State, loss: Callable[[Targets], float], chosen: Array) -> float:
    """Fill the gradient, given the next actions, and return the loss that is logged."""
    network, batch, targets, trace = state.network, state.batch, state.targets, state.trace
    online, rows, ahead = state.weights[ONLINE], len(batch.actions), batch.next_observations
    forward(network, state.weights[TARGET], ahead, chosen, trace, targets.after.reshape(rows, -1))
    predicted = targets.predicted.reshape(rows, -1)
    forward(network, online, batch.observations, batch.actions, trace, predicted)
    logged = loss(targets)
    backward(network, online, trace, targets.gradients.reshape(rows, -1), state.weights[GRADIENT])
    return logged


@compiled(_nrt=False)
def descend(state: State, logged: float, rate: float) -> bool:
    norm = _norm(state.weights[GRADIENT])
    if not math.isfinite(logged + norm):
        return False
    state.tallies[STEPS] += 1
    state.tallies[LOGGED] += logged
    state.tallies[TAUGHT] = 1
    _adam(state.weights, min(LARGEST_GRADIENT / (norm + 1e-6), 1.0), rate, state.tallies[STEPS])
    follow(state.weights[TARGET], state.weights[ONLINE], state.target_rate)
    return True


@subroutine(inlined=True, fastmath=LOOSE)
def _norm(gradient: Array) -> float:
    total = f4(0)
    for k in range(len(gradient)):
        total += gradient[k] * gradient[k]
    return math.sqrt(total)


@subroutine(fastmath={"contract"})
def _adam(weights: Array, clip: float, rate: float, steps: float) -> None:
    online, gradient = weights[ONLINE], weights[GRADIENT]
    momentum, squares = weights[_MOMENTUM], weights[_SQUARES]
    stride, unbias = f4(rate / (1 - BETAS[0] ** steps)), f4((1 - BETAS[1] ** steps) ** -0.5)
    for k in range(len(online)):
        grad = gradient[k] * f4(clip)
        mean = momentum[k] + f4(1 - BETAS[0]) * (grad - momentum[k])
        square = f4(BETAS[1]) * squares[k] + f4(1 - BETAS[1]) * grad * grad
        momentum[k] = mean if abs(mean) > f4(_TINY) else f4(0)
        squares[k] = square if square > f4(_TINY) else f4(0)
        online[k] -= stride * mean / (np.sqrt(square) * unbias + f4(EPSILON))


@compiled(fastmath={"contract"})
def follow(follower: Array, online: Array, rate: float) -> None:
    for k in range(len(online)):
        follower[k] = f4(1 - rate) * follower[k] + f4(rate) * online[k]


@compiled()
def adapt_scale(state: State) -> None:
    """Track the targets' centre and scale, and rescale the heads to keep their predictions."""
    if not state.scaled or not state.tallies[TAUGHT]:
        return
    network, moments, units = state.network, state.targets.moments, state.targets.units
    count, mean, variance = 2 * len(moments), 0.0, 0.0
    for row in range(len(moments)):
        mean += (moments[row, 0] + moments[row, 1]) / count
    for row in range(len(moments)):
        for branch in range(2):
            variance += (moments[row, branch] - mean) ** 2 / (count - 1)
            variance += moments[row, 2 + branch] / count
    centre = units[0] + RESCALE_RATE * units[1] * mean
    scale = units[1] * math.sqrt(1 + RESCALE_RATE * (variance - 1))
    scale = max(scale, LEAST_SCALE * abs(centre), 1e-12)
    for each in (ONLINE, TARGET, AVERAGE):
        head = layer_of(network, state.weights[each], network.layers)
        for row in range(len(head)):
            for k in range(state.scaled):
                head[row, k] *= units[1] / scale
        for k in range(len(network.columns)):
            head[-1, k] += (units[0] - centre) / scale
    units[0], units[1] = centre, scale
