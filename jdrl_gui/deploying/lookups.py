"""A finite environment's policy as lookups in a graph."""

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.deploying.choices import Choice
from jdrl_gui.deploying.inputs import GraphInputs
from jdrl_gui.deploying.tables import Automaton
from jdrl_gui.envs.policies import Schedule


def table_choice(inputs: GraphInputs, policy: Array | Schedule | Automaton) -> Choice:
    """The state says which actions it has, so no mask is needed."""
    if isinstance(policy, Schedule):
        return _scheduled(inputs, policy)
    if isinstance(policy, Automaton):
        return _followed(inputs, policy)
    return Choice.of_table(inputs.state, policy)


def _scheduled(inputs: GraphInputs, schedule: Schedule) -> Choice:
    """Its memory is the number of steps so far."""
    steps = inputs.recall()
    inputs.next_memory.append(steps + 1)
    left = (steps.alike(schedule.horizon) - steps).clip(0, schedule.horizon).astype(np.int64)
    by_state = inputs.state.pick(schedule.actions.T.astype(np.int32))
    action = by_state.apply("GatherElements", left.with_axis(1), axis=1).reshape(0)
    return Choice(action.astype(np.int64))


def _followed(inputs: GraphInputs, automaton: Automaton) -> Choice:
    """Its memory is the last node, counted from 1.

    The next is that of the outcome which has this state and the nearest reward.
    """
    actions, following, places, rewards = automaton
    following = np.pad(following, ((1, 0), (0, 0)), constant_values=-1)
    before, state = inputs.recall().astype(np.int64), inputs.state
    fits = before.pick(np.where(following < 0, -1, places[following])).equals(state.with_axis(1))
    misses = before.pick(np.pad(rewards, ((1, 0), (0, 0)))) - inputs.reward.with_axis(1)
    outcome = misses.apply("Abs").apply("Neg").kept_if(fits, -np.inf).argmax(1)
    after = before.pick(following).apply("GatherElements", outcome.with_axis(1), axis=1)
    afresh = state.pick(np.arange(inputs.env.space.size))
    node = after.reshape(0).kept_if(fits.any(1), afresh)
    inputs.next_memory.append((node + 1).astype(np.float64))
    return Choice(node.pick(actions))
