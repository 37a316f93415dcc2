"""A Gymnasium environment with a table `P`, as a finite environment."""

import threading
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.scene import Scene
from jdrl_gui.envs.gym.env import GymnasiumEnv
from jdrl_gui.envs.gym.renderer import scene_of
from jdrl_gui.envs.gym.simulator import GymnasiumSimulator
from jdrl_gui.envs.parts import Raw
from jdrl_gui.envs.stateful.pixels import opaque
from jdrl_gui.envs.stateful_env import StepResult
from jdrl_gui.envs.tabular.simulator import FiniteSimulator
from jdrl_gui.envs.tabular.toy_text import listed_entries

_RESETS, _CHECKED_RESETS, _CHECKED_STEPS = 2000, 200, 2000
_UNLIKELY = 1e-9
_HARMLESS = {
    "OrderEnforcing",
    "PassiveEnvChecker",
    "TimeLimit",
    "RecordEpisodeStatistics",
    "Monitor",
}


def with_table(played: GymnasiumSimulator, insisted: bool) -> "GymnasiumSimulator | TableSimulator":
    """Use the environment's transition table, if sampled steps agree with it.

    No test could catch every wrapper that changes the dynamics, so a wrapped environment's table is
    used only if the user has `insisted`.
    """
    env = played.probe
    space = env.env.observation_space
    listed = isinstance(getattr(env.env.unwrapped, "P", None), Mapping | list)
    if not (
        listed
        and isinstance(space, spaces.Discrete)
        and played.actions
        and len(played.raw.action_values[0]) == 1
    ):
        return played
    try:
        if (wrappers := set(env.wrappers) - _HARMLESS) and not insisted:
            raise ValueError(
                f"the wrapper {min(wrappers)} may change the dynamics. If it does not, set "
                "use_table=true"
            )
        finite = TableSimulator(played, env, space)
        finite.check(env)
    except (ValueError, TypeError, LookupError) as error:
        warnings.warn(
            f"{played.name} is sampled through step(), because its transition table P may not "
            f"match its behaviour: {error}",
            stacklevel=1,
        )
        return played
    return finite


class _NumberedRaw(Raw):
    """A `Discrete` space may start at any number."""

    def __init__(self, own: Raw, env: FiniteSimulator) -> None:
        super().__init__(env.space, len(env.actions), env.start, env.has_masks)
        self.action_values, self._own = own.action_values, own

    @property
    def observation_space(self) -> Any:
        return self._own.observation_space

    def observations(self, states: Array) -> list[Any]:
        return list((states + self.observation_space.start).tolist())

    def states(self, observations: list[Any]) -> Array:
        return self._numbered(observations, int(self.observation_space.start))

    def action(self, action: Any) -> Any:
        return self._own.action(action)


class TableSimulator(FiniteSimulator):
    def __init__(
        self, played: GymnasiumSimulator, env: GymnasiumEnv, space: spaces.Discrete[Any]
    ) -> None:
        self._played, core = played, env.env.unwrapped
        self._states = range(int(space.start), int(space.start + space.n))
        first = played.raw.action_values[0][0]
        start = self._starts(env)
        actions = range(first, first + len(played.actions))
        entries = listed_entries(core.P, self._states, actions, start)  # type: ignore[attr-defined]
        totals = np.array([sum(x.probability for x in each) for row in entries for each in row])
        if (np.abs(totals[totals != 0] - 1) > 1e-6).any():
            raise ValueError("some of its probabilities do not sum to 1")
        drawn = played.presentation.picture is not None and hasattr(core, "s")
        super().__init__(
            entries,
            played.actions,
            start,
            discount=played.discount,
            time_limit=played.time_limit if played.declares_limit else None,
            fallback_limit=played.time_limit,
            state_names=list(map(str, self._states)),
            presentation=replace(played.presentation, picture=self._draw if drawn else None),
        )
        toy_text = type(core).step.__module__.startswith("gymnasium.envs.toy_text.")
        unchanged = set(env.wrappers) <= _HARMLESS and not getattr(core, "fickle_passenger", False)
        self.source = None if toy_text and unchanged else played  # whose step() reads the table
        self._drawer: GymnasiumEnv | None = None
        self._lock = threading.Lock()

    @property
    def raw(self) -> Raw:
        return _NumberedRaw(self._played.raw, self)

    def remarks(self) -> list[str]:
        agrees = (
            f"Its transition table P agrees with {_CHECKED_STEPS:,} sampled steps, so jdrl treats "
            "it as a finite MDP."
        )
        checked = "Each answer from that table is checked against rollouts through step()."
        return [agrees, checked] if self.source else [agrees]

    def check(self, env: GymnasiumEnv) -> None:
        """A wrapper, or a `step` of the environment's own, may do what the table does not say."""
        rng, table, depth = np.random.default_rng(0), self.table, 0
        result, tries = env.reset(0), np.zeros(table.probability.shape[:2], dtype=int)
        hits = np.zeros(table.probability.shape)
        for step in range(_CHECKED_STEPS):
            if result.ended or depth >= min(self.time_limit, 100):
                result, depth = env.reset(step), 0
            state = self._index(result)
            if result.mask is not None and (result.mask != table.available[state]).any():
                raise ValueError(
                    f"its mask in state {self._states[state]} differs from the actions that the "
                    "table lists"
                )
            taken = state, int(rng.choice(np.flatnonzero(table.available[state])))
            result, depth = env.step(taken[1], rng.random(1)), depth + 1
            fits = (table.next_state[taken] == self._index(result)) & (table.probability[taken] > 0)
            fits &= np.isclose(table.reward[taken], result.reward)
            fits &= table.terminal[taken] == result.terminated
            if not fits.any():
                raise ValueError(
                    f"action {self.actions[taken[1]]} in state {self._states[state]} led to "
                    f"{self._states[self._index(result)]} with reward {result.reward:g}"
                )
            tries[taken] += 1
            hits[taken][fits.argmax()] += 1
        # Each outcome by itself, and then all the first ones together, and all the second.
        states, actions = np.nonzero(tries)
        hits, tries = hits[states, actions], tries[states, actions, None]
        probs = self._merged_probabilities(states, actions)
        pooled = hits.sum(0), _CHECKED_STEPS, (probs * tries).sum(0) / _CHECKED_STEPS
        if _unlikely(hits, tries, probs) or _unlikely(*pooled):
            raise ValueError("the observed frequencies of outcomes differ from its probabilities")

    def _merged_probabilities(self, state: Array, action: Array) -> Array:
        """The outcomes' probabilities, with a repeated outcome's summed at its first entry."""
        table, taken = self.table, (state, action)
        parts = table.next_state[taken], table.reward[taken], table.terminal[taken]
        same = np.all([np.isclose(x[:, :, None], x[:, None]) for x in parts], axis=0)
        same &= table.probability[taken][:, None] > 0
        first = same.argmax(-1) == np.arange(same.shape[-1])
        return np.asarray(first * (same * table.probability[taken][:, None]).sum(-1))

    def _index(self, result: StepResult) -> int:
        return int(result.observation[0]) - self._states.start

    def _starts(self, env: GymnasiumEnv) -> Array:
        """As the environment declares them, or else as often as its resets give each."""
        declared = np.array(getattr(env.env.unwrapped, "initial_state_distrib", ()), dtype=float)

        def counted(resets: int) -> Array:
            firsts = [self._index(env.reset(seed)) for seed in range(resets)]
            return np.bincount(firsts, minlength=len(self._states))

        if declared.shape != (len(self._states),) or _unlikely(
            counted(_CHECKED_RESETS), _CHECKED_RESETS, declared / declared.sum()
        ):
            declared = counted(_RESETS)
        return np.asarray(declared / declared.sum())

    def _draw(self, state: Array, action: int | None) -> Scene | None:
        """By the convention of Gymnasium's own such environments, that `s` is the state."""
        with self._lock, suppress(Exception):  # the board of states then takes its place
            if self._drawer is None:
                self._drawer = self._played.stateful_env(drawn=True)
                self._drawer.reset(0)
            vars(self._drawer.env.unwrapped)["s"] = self._states[int(state)]
            return scene_of(opaque(np.asarray(self._drawer.env.render())))
        return None


def _unlikely(hits: Array, tries: Array | int, probs: Array) -> bool:
    from scipy.special import bdtr, bdtrc  # slow to import

    probs = probs.clip(0, 1)
    tails = np.minimum(bdtr(hits, tries, probs), bdtrc(hits - 1, tries, probs))
    return bool((tails < _UNLIKELY).any())
