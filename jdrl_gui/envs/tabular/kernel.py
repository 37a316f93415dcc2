"""A finite environment's rollouts, compiled."""

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import compiled
from jdrl_gui.envs.compiled_draws import normal
from jdrl_gui.envs.simulator import Moving

_FEW_OUTCOMES = 24


@compiled()
def play_table(
    table: tuple[Array, ...],
    places: Array,
    action_ends: Array,
    certain_action: Array,
    discounts: Array,
    negligible: float,
    longest: int,
    shares_apart: bool,
    shares_together: bool,
    strides: Array,
    starts: Array,
    start_ends: Array,
    first_actions: Array,
    returns: Array,
    cut: Array,
    most_steps: int,
    rng: np.random.Generator,
    trace: Array,
) -> tuple[int, int]:
    """Fill `returns` [rollouts, branches] until `most_steps` are spent. Gives rollouts and steps.

    An action of −1, first or certain, is drawn from `action_ends`. `discounts` is by next state.
    """
    ends, next_state, reward, terminal, noise = table
    branches, noises, draws_action = len(first_actions), noise.shape[2], certain_action.min() < 0
    states, weights = np.empty(branches, np.int64), np.empty(branches)
    before, draws = np.empty(branches, np.int64), np.zeros((branches, 2 + noises))
    spent, shifts = 0, rng.random(len(strides))
    for row in range(len(returns)):
        if spent >= most_steps:
            return row, spent
        opening = np.searchsorted(start_ends, rng.random(), side="right") if len(starts) > 1 else 0
        weights[:], live, step = 1.0, branches, 0
        tracing = len(trace) > 0 and row == len(returns) - 1
        for branch in range(branches):
            states[branch] = starts[opening, branch]
            if tracing:
                trace[0, branch, 2] = states[branch]
        while live and step < longest:
            leader = -1
            for branch in range(branches):
                state = before[branch] = states[branch]
                if state < 0:
                    continue
                source = leader if shares_apart or step == 0 else -1
                if source < 0 and shares_together:
                    for other in range(branch - 1, -1, -1):
                        if before[other] >= 0 and places[before[other]] == places[state]:
                            source = other
                if source < 0:
                    draws[branch, 0] = rng.random() if draws_action else 0.0
                    if step < len(strides) and leader < 0:
                        draws[branch, 1] = (shifts[step] + row * strides[step]) % 1.0
                    else:
                        draws[branch, 1] = rng.random()
                    leader = source = branch
                    for k in range(noises):
                        draws[branch, 2 + k] = rng.standard_normal()
                action = (
                    certain_action[state]
                    if step or first_actions[branch] < 0
                    else first_actions[branch]
                )
                if action < 0:
                    action = 0
                    for other in range(action_ends.shape[1] - 1):
                        action += draws[source, 0] >= action_ends[state, other]
                s, a, way = np.uint64(state), np.uint64(action), 0  # unsigned, so no wrap-around
                if ends.shape[2] > _FEW_OUTCOMES:
                    way = int(np.searchsorted(ends[s, a, :-1], draws[source, 1], side="right"))
                else:
                    for other in range(ends.shape[2] - 1):  # an early exit could not be predicted
                        way += draws[source, 1] >= ends[s, a, other]
                taken = s, a, np.uint64(way)
                paid = reward[taken]
                for k in range(noises):
                    paid += noise[s, a, k] * draws[source, 2 + k]
                returns[row, branch] += weights[branch] * paid
                states[branch] = next_state[taken]
                if tracing:
                    trace[step + 1, branch, 0], trace[step + 1, branch, 1] = action + 1, paid
                    trace[step + 1, branch, 2] = states[branch]
                weights[branch] *= discounts[np.uint64(next_state[taken])]
                if terminal[taken] or weights[branch] <= negligible:
                    states[branch], live = -1, live - 1
            step, spent = step + 1, spent + branches
        cut[row] = live > 0
    return len(returns), spent


@compiled()
def step_table(table: tuple[Array, ...], moving: Moving) -> None:
    ends, next_state, reward, terminal, noise = table
    first_noise = moving.draws.shape[1] - noise.shape[2]
    for row in range(len(moving.states)):
        state, action, way = int(moving.states[row, 0]), moving.actions[row], 0
        uniform = moving.draws[row, 1] if first_noise > 1 else 0.0
        for other in range(ends.shape[2] - 1):
            way += uniform >= ends[state, action, other]
        paid = 0.0
        for k in range(noise.shape[2]):
            paid += noise[state, action, k] * normal(moving.draws[row, first_noise + k])
        moving.states[row, 0] = moving.seen[row, 0] = next_state[state, action, way]
        moving.rewards[row] = reward[state, action, way] + paid
        moving.terminated[row] = terminal[state, action, way]
