"""Copies a policy that has no exact graph, by DAgger (Ross, Gordon and Bagnell, 2011).

Only the policy at the bottom is copied. Any corrections over it stay exact.
"""

from collections.abc import Callable
from itertools import count

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.deploying.grids import Grid
from jdrl_gui.deploying.observations import Layout
from jdrl_gui.deploying.playing import Session, longest_episode, play
from jdrl_gui.deploying.translating import Copy
from jdrl_gui.envs.policies import Policy
from jdrl_gui.improving.features import Features
from jdrl_gui.runs.snapshot import Snapshot

_DISTILLING = 2903  # a seed that nothing else draws from
_ROUNDS, _STATES_IN_A_ROUND, _EPISODES_AT_ONCE = 3, 10_000, 16


def distilled(
    snapshot: Snapshot, layout: Layout, teacher: Policy, session_of: Callable[[Copy], Session]
) -> tuple[Copy, str]:
    """The copy, and a few words for what it is. `session_of` builds the whole file around one."""
    env, features = snapshot.simulator, Features(snapshot.simulator.space, False)

    def visit(round_: int, session: Session | None) -> list[Array]:
        """The observations, features, legal actions and teacher's answers, where it goes."""
        check_cancelled(f"Distilling the policy: round {round_ + 1}")
        rows, left, longest = [], _STATES_IN_A_ROUND, longest_episode(snapshot)
        for batch in count():
            seed = _DISTILLING, round_, batch
            for each in play(snapshot, session, bool(session), _EPISODES_AT_ONCE, seed, longest):
                states, left = each.states, left - len(each.states)
                is_asked = session or env.space.has_images
                seen = np.empty(0) if is_asked else layout.batch(env.raw.observations(states))
                legal = env.available(states)
                rows.append((seen, features.of(states), legal, teacher.probabilities(states)))
            if left <= 0:
                break
        return [np.concatenate(each) for each in zip(*rows, strict=True)]

    seen, *data = visit(0, None)
    if seen.size:
        seen = seen.reshape(len(seen), -1).astype(float)
        grid = Grid.of(env, layout, teacher, seen)
        if grid and np.allclose(grid.at(seen, data[1]), data[2]):
            return grid, f"a lookup over {len(grid.probabilities):,} whole-number observations"

    from jdrl_gui.deploying.students import Student  # torch is slow to import

    student = Student.fitted(features, *data)
    for round_ in range(1, _ROUNDS):
        _, *more = visit(round_, session_of(student))
        data = [np.concatenate(each) for each in zip(data, more, strict=True)]
        student = Student.fitted(features, *data)
    return student, "a neural network"
