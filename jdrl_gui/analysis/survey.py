"""Fills in what the map and the episode strip lack: visited states, and sampled moments."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from jdrl_gui.agents.monte_carlo import Estimates
from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.spaces import state_key
from jdrl_gui.evaluation.rollouts import roll_out_each
from jdrl_gui.laws.law import Law
from jdrl_gui.runs.snapshot import Snapshot

PLANE_CELLS = 24
_SECONDS_BETWEEN_REPORTS = 0.4


def rollouts_on_the_map(env: Simulator) -> int:
    if env.visited is not None:
        return int(np.clip(round(3000 / len(env.visited), -1), 40, 500))
    return 200 if env.table else 16


def rollouts_on_the_episode(env: Simulator) -> int:
    return 8 if env.slow and not env.visitable else 100


def along_the_episode(snapshot: Snapshot) -> Iterator[Snapshot]:
    """At steps spread evenly over it."""
    env, states = snapshot.simulator, snapshot.episode.states[:-1]
    if env.table is None:
        steps = np.unique(np.linspace(0, len(states) - 1, 12 if env.slow else 30).round())
        whole = steps.astype(int)
        yield from _sampling(snapshot, states[whole], rollouts_on_the_episode(env), whole)


def over_the_map(snapshot: Snapshot, plane: Array | None) -> Iterator[Snapshot]:
    """`plane` holds the states of a continuous environment's map."""
    env, model, states = snapshot.simulator, snapshot.model, plane
    if env.visitable:
        states = env.visited_states()
        yield snapshot
    elif env.table and isinstance(model, Estimates) and not model.known:
        states = env.table.base.live_states
        if exact := snapshot.truth.moments:
            laws: list[Law] = [exact.laws(state[None])[0] for state in states]
            yield replace(snapshot, model=model.knowing(states, laws))
            return
    if states is not None:
        yield from _sampling(snapshot, states, rollouts_on_the_map(env))


def _sampling(
    snapshot: Snapshot, states: Array, count: int, steps: Array | None = None
) -> Iterator[Snapshot]:
    if not isinstance(model := snapshot.model, Estimates):
        return
    new = [state_key(each) not in model.known for each in states]
    states, steps = states[new], None if steps is None else steps[new]
    rng, reported = np.random.default_rng(0), time.monotonic()
    found: dict[int, Law] = {}
    for row, law in enumerate(roll_out_each(snapshot.problem, states, count, rng, steps)):
        if not law.is_hindsight:
            found[row], model = law, replace(model, cut=model.cut or law.cut_share > 0)
        if not law.can_score:
            model = replace(model, unfinished=model.unfinished | {state_key(states[row])})
        if row == len(states) - 1 or time.monotonic() > reported + _SECONDS_BETWEEN_REPORTS:
            model, reported = (
                model.knowing(states[list(found)], list(found.values())),
                time.monotonic(),
            )
            found.clear()
            yield replace(snapshot, model=model)


def finished(snapshot: Snapshot, stages: Iterator[Snapshot]) -> Snapshot:
    return [snapshot, *stages][-1]
