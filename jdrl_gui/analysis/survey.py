"""Fills in what the map and the episode strip lack: visited states, and sampled moments."""

import time
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.spaces import StateSpace, state_key
from jdrl_gui.evaluation.estimates import Estimates
from jdrl_gui.evaluation.query import Query
from jdrl_gui.evaluation.rollouts import roll_out_each
from jdrl_gui.laws.law import Law
from jdrl_gui.laws.samples import NO_SOURCES, SampleLaw
from jdrl_gui.runs.snapshot import Snapshot

PLANE_CELLS = 24
_STEPS_AT_ONCE = 50
_SECONDS_BETWEEN_REPORTS, _REST_SECONDS, _WHILE_TRAINING_SECONDS = 0.4, 0.2, 3.0


def rollouts_on_the_map(env: Simulator) -> int:
    if env.listing and env.listing.found is not None:
        return int(np.clip(round(3000 / len(env.listing.found), -1), 40, 500))
    return 200 if env.table else 16


def rollouts_on_the_episode(env: Simulator) -> int:
    return 8 if env.slow and not env.listing else 100


def surveyed(snapshot: Snapshot, state: Array) -> SampleLaw | None:
    """The rollouts behind a state's figures, unless those are certain or come from elsewhere."""
    model = snapshot.model
    found = model.known.get(state_key(state)) if isinstance(model, Estimates) else None
    if not isinstance(found, SampleLaw) or found.certain or snapshot.problem.is_certain:
        return None
    return found


@dataclass(frozen=True)
class EpisodeSurvey(Query[Snapshot]):
    """The snapshot, with moments at steps that are spread evenly over its episode."""

    snapshot: Snapshot

    def estimates(self) -> Iterator[Snapshot]:
        yield (snapshot := _with_expected(self.snapshot))
        env, states = snapshot.simulator, snapshot.episode.states[:-1]
        if env.table is None:
            steps = np.unique(np.linspace(0, len(states) - 1, 12 if env.slow else 30).round())
            whole = steps.astype(int)
            yield from _sampling(snapshot, states[whole], rollouts_on_the_episode(env), whole)

    @property
    def delay(self) -> float:
        """While a policy is being improved, its steps come too quickly to be surveyed."""
        is_changing = self.snapshot.is_evaluation and self.snapshot.setup.kind.trains
        return _WHILE_TRAINING_SECONDS if is_changing else _REST_SECONDS


def _with_expected(snapshot: Snapshot) -> Snapshot:
    """A Q critic's value of a state is a mean over many actions, which is too slow for a view."""
    model, critic, played = snapshot.model, snapshot.critic, snapshot.episode
    if not (critic and isinstance(model, Estimates) and model.expected is None):
        return snapshot
    every, parts = snapshot.sampled_steps(len(played.actions)), [np.empty(0)]
    for steps in (every[at : at + _STEPS_AT_ONCE] for at in range(0, len(every), _STEPS_AT_ONCE)):
        check_cancelled()
        found = critic(played.states[steps])
        taken = played.actions[steps] if found.per_action else 0
        parts.append(found.mean[np.arange(len(steps)), taken])
    return replace(snapshot, model=replace(model, expected=np.concatenate(parts)))


class Plane(Hashable, Protocol):
    def grid(self, space: StateSpace, cells: int) -> Array: ...


@dataclass(frozen=True)
class MapSurvey(Query[Snapshot]):
    """The snapshot, with moments at the map's states, which may first have to be explored."""

    snapshot: Snapshot
    plane: Plane | None

    def estimates(self) -> Iterator[Snapshot]:
        snapshot, env, model = self.snapshot, self.snapshot.simulator, self.snapshot.model
        states = self.plane.grid(env.space, PLANE_CELLS) if self.plane else None
        states = env.listing.states() if env.listing else states
        yield snapshot
        if env.table and isinstance(model, Estimates) and not model.known:
            states = env.table.base.live_states
            if exact := snapshot.truth.moments:
                laws: list[Law] = [exact.laws(state[None])[0] for state in states]
                yield replace(snapshot, model=model.knowing(states, laws))
                return
        if states is not None:
            yield from _sampling(snapshot, states, rollouts_on_the_map(env))

    @property
    def delay(self) -> float:
        return _REST_SECONDS

    @property
    def subject(self) -> Hashable:
        return self.snapshot.setup, self.plane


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
            found[row] = replace(law, sources=NO_SOURCES)  # which would keep their states alive
            model = replace(model, cut=model.cut or law.cut_share > 0)
        if not law.can_score:
            model = replace(model, unfinished=model.unfinished | {state_key(states[row])})
        if row == len(states) - 1 or time.monotonic() > reported + _SECONDS_BETWEEN_REPORTS:
            model, reported = (
                model.knowing(states[list(found)], list(found.values())),
                time.monotonic(),
            )
            found.clear()
            yield replace(snapshot, model=model)
