"""A run at one step, as a program sees it."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict, Unpack

import numpy as np

from jdrl_gui.analysis.evaluation import evaluation_of
from jdrl_gui.analysis.queries import CalibrationQuery
from jdrl_gui.analysis.reviewing.choosing import in_episode
from jdrl_gui.base.arrays import Array
from jdrl_gui.deploying.export import export_policy
from jdrl_gui.envs.spaces import StateLike
from jdrl_gui.evaluation.branches import BranchOptions, GivenAction
from jdrl_gui.evaluation.rollouts import sample_gaps
from jdrl_gui.evaluation.service import Service
from jdrl_gui.figures.notebook import checkpoint_html
from jdrl_gui.laws.law import Law
from jdrl_gui.laws.samples import SampleLaw
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.improvement import improvement_json, outcome_of
from jdrl_gui.plots.provenance import provenance
from jdrl_gui.plots.report import calibration_report, inspection
from jdrl_gui.plots.selection import Selection
from jdrl_gui.runs.checkpoint import write_checkpoint
from jdrl_gui.runs.curves import curve_columns
from jdrl_gui.runs.predicting import predictor_of
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.states import find_state
from jdrl_gui.runs.variants import recoupled


class Branches(TypedDict, total=False):
    """The keywords of `Checkpoint`'s methods that mirror --action, --hold and the noise flags."""

    candidates: Sequence[GivenAction] | None
    hold: int
    hold_others: bool
    action_noise: float
    observation_noise: float


class Checkpoint:
    """What a run had learned at one step. `train` and `load` return one.

    A state is a name, a number, a vector, "@N" for step N of the stored episode, or None for the
    start state. For `versus`, None draws the start as the environment does. The methods that give a
    distribution also take the keywords of `Branches`.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._service = snapshot, Service()

    def __repr__(self) -> str:
        return f"<Checkpoint: {provenance(self._snapshot)}>"

    def _repr_html_(self) -> str:
        return checkpoint_html(self._snapshot)

    @property
    def step(self) -> int:
        return self._snapshot.step

    @property
    def actions(self) -> tuple[str, ...]:
        """The names of the N entries of a distribution. For `versus` they are policies."""
        return Selection.of(self._snapshot).entries

    @property
    def source(self) -> str:
        """Whether the moments are "exact" or "learned", or for monte-carlo "sampled"."""
        return self._snapshot.source

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting of the run, laid out as in its settings.toml."""
        return self._snapshot.setup.settings.model_dump()

    @property
    def curves(self) -> dict[str, Array]:
        """The columns of metrics.csv, up to this step."""
        return {name: column.copy() for name, column in curve_columns(self._snapshot)}

    @property
    def improvement(self) -> dict[str, Any] | None:
        """For a run of `improve`, all that `jdrl improve --json` prints."""
        found = outcome_of(self._snapshot)
        return improvement_json(found) if found else None

    def in_episode(self, seed: int) -> "Checkpoint":
        """With the episode of that seed in the stored one's place, so that "@N" is a step of it."""
        return Checkpoint(in_episode(self._snapshot, seed))

    def law(self, state: StateLike | None = None, **branches: Unpack[Branches]) -> Law:
        """The agent's joint distribution of the returns of its N `actions`.

        Returns:
            A `Law`, whose `mean` is [N] and `covariance` [N, N]. For jipe and monte-carlo it is
            the policy's actual distribution.
        """
        snapshot, here = self._snapshot, self._selection(state, None, branches)
        if not (snapshot.setup.kind.shows_truth or here.is_rebranched):
            return snapshot.law(here.state).named(snapshot.labels)
        return self._service.take(replace(here.returns_query, lazy=True)).named(here.labels)

    def truth(
        self,
        state: StateLike | None = None,
        *,
        horizon: str | int | None = None,
        **branches: Unpack[Branches],
    ) -> Law:
        """The distribution under this checkpoint's policy: exact where that is cheap, or sampled.

        Args:
            horizon: "episode", "unlimited" or a number of steps. None keeps the run's.
        """
        here = self._selection(state, horizon, branches)
        return self._service.take(replace(here.truth_query, lazy=True)).named(here.labels)

    def inspect(
        self,
        state: StateLike | None = None,
        *,
        level: float = 0.1,
        coupling: str | None = None,
        show: str | None = None,
        horizon: str | int | None = None,
        critic: bool = False,
        **branches: Unpack[Branches],
    ) -> dict[str, Any]:
        """All that `jdrl inspect --json` prints.

        Args:
            level: The share of worst outcomes for the quantile and CVaR.
            coupling: Another coupling of the actions' randomness than the run's.
            show: "learned", "true" or "both".
            horizon: As for `truth`.
            critic: Whether to estimate the return that the policy's critic was trained to predict.
        """
        snapshot = recoupled(self._snapshot, coupling, show == "true", horizon)
        snapshot = snapshot.for_critic if critic else snapshot
        options = BranchOptions.checked(snapshot.problem, **branches)
        return inspection(
            Focus.at(snapshot, state, None, None, level, None, show, self._service, options)
        )

    def _selection(
        self, state: StateLike | None, horizon: str | int | None, branches: Branches
    ) -> Selection:
        snapshot = recoupled(self._snapshot, None, True, horizon)
        return Selection.of(
            snapshot, state, None, BranchOptions.checked(snapshot.problem, **branches)
        )

    def action_vectors(self, state: StateLike | None = None) -> Array:
        """[N, D]: the numbers behind each of the `actions`. Continuous ones vary with the state."""
        found = Selection.of(self._snapshot, state).first_actions
        return np.array(self._snapshot.simulator.raw.action_values if found is None else found)

    def policy(self, state: StateLike | None = None) -> Array:
        """The probability that the policy takes each of the environment's A actions, [A].

        Where actions are continuous, it is the policy's likeliest action, [D].
        """
        found = find_state(self._snapshot, state)
        if vectors := self._snapshot.policy.vectors:
            return np.array(vectors(found[None], None)[0])
        return np.array(self._snapshot.policy.probabilities(found[None])[0], dtype=float)

    def predict(
        self,
        observation: Any,
        deterministic: bool = True,
        *,
        state: Any = None,
        episode_start: Any = None,
        action_masks: Any = None,
    ) -> tuple[Array, Any]:
        """The policy's action, as in Stable-Baselines3, so that `evaluate_policy` accepts it.

        Args:
            observation: As the environment and its `wrappers` give it, or a batch of them.
            deterministic: Whether to take the likeliest action, or to sample one.
            state: What the last call returned, for a policy with a memory.
            episode_start: A flag for each observation, which clears that memory.
            action_masks: The legal actions, for each observation.

        Returns:
            The action as the environment takes it, or a batch of them, and the memory or None.
        """
        return self._predictor(observation, state, episode_start, deterministic, action_masks)

    @cached_property
    def _predictor(self) -> Callable[..., tuple[Array, Any]]:
        return predictor_of(self._snapshot)

    def rollouts(
        self,
        state: StateLike | None = None,
        count: int = 1000,
        *,
        seed: int = 0,
        horizon: str | int | None = None,
        **branches: Unpack[Branches],
    ) -> SampleLaw:
        """A Monte Carlo estimate from `count` paired rollouts, whatever could be solved for.

        Returns:
            A `SampleLaw`, whose `returns` are [count, N].
        """
        here = self._selection(state, horizon, branches)
        return self._service.take(here.rollouts_query(count, seed)).named(here.labels)

    def gaps(
        self,
        state: StateLike | None = None,
        count: int = 1000,
        *,
        seed: int = 0,
        horizon: str | int | None = None,
        **branches: Unpack[Branches],
    ) -> Array:
        """[count, actions]: each return of `rollouts` less that of the policy's likeliest action.

        With `hold_others`, it is less that of the action which the episode played.
        On a Python environment it can be far quicker, as merged branches are not played further.
        """
        here = self._selection(state, horizon, branches)
        query = here.rollouts_query(count, seed)
        played = int(self.policy(state).argmax()) if self._snapshot.problem.per_action else 0
        played = played if here.unheld is None else here.unheld
        return sample_gaps(query.problem, query.state, count, played, seed)

    def evaluate(
        self,
        episodes: int = 10,
        *,
        seed: int = 0,
        state: StateLike | None = None,
        horizon: str | int | None = None,
        action_noise: float = 0.0,
        observation_noise: float = 0.0,
    ) -> Array:
        """Play the policy: whole episodes, or from `state`.

        Returns:
            The undiscounted, unclipped returns, [episodes].
        """
        found = evaluation_of(
            self._snapshot, episodes, seed, state, horizon, action_noise, observation_noise
        )
        if found.is_endless:
            warnings.warn(found.scope, stacklevel=2)
        return found.returns

    def calibrate(
        self, states: int | None = None, rollouts: int | None = None, *, seed: int = 0
    ) -> dict[str, Any]:
        """The agent's errors over many states, as `jdrl calibrate --json` prints them.

        Args:
            states: How many visited states to score: 100, or 20 on a slow environment.
            rollouts: At each, where the truth must be sampled: 1,000, or 30 on a slow environment.
        """
        query = CalibrationQuery(self._snapshot, states, rollouts, seed)
        return calibration_report(self._service.answer(query))

    def save(self, path: str | Path) -> None:
        """Write a .jdrl file, which `load` and the window open."""
        write_checkpoint(self._snapshot, Path(path))
        warn_of_lacks(self._snapshot.setup)

    def export_policy(self, path: str | Path, *, episodes: int | None = None) -> dict[str, Any]:
        """Write the policy to a file that runs without jdrl. It warns if that is a distilled copy.

        Args:
            path: Ends in .onnx, or for a finite environment in .csv or .npy.
            episodes: How many to score a distilled copy on.

        Returns:
            All that `jdrl export-policy --json` prints.
        """
        found = export_policy(self._snapshot, Path(path), episodes)
        if found.score:
            warnings.warn(" ".join(found.sentences), stacklevel=2)
        return found.json


def warn_of_lacks(setup: Setup) -> None:
    if setup.lacks:
        warnings.warn(setup.lacks, stacklevel=3)
