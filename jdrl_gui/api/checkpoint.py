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
    """Keywords that say how each action's rollouts are played. They mirror the commands' flags.

    Attributes:
        candidates: Continuous actions to compare with the policy's action, as for --action.
        hold: The number of steps for which each branch repeats its first action.
        hold_others: Whether to play the episode's own action once, and repeat only the others.
        action_noise: The noise on the policy's actions, as for --action-noise.
        observation_noise: The noise on the policy's observations, as for --observation-noise.
    """

    candidates: Sequence[GivenAction] | None
    hold: int
    hold_others: bool
    action_noise: float
    observation_noise: float


class Checkpoint:
    """A run at one training step. `train` and `load` return one.

    Wherever a method takes a `state`, it may be a name, a number, a vector, "@N" for step N of the
    stored episode, or None for the start state. For `versus`, None samples the start as the
    environment does. Wherever a method takes `**branches`, those are the keywords of `Branches`. In
    array shapes, N is the number of `actions`.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._service = snapshot, Service()

    def __repr__(self) -> str:
        return f"<Checkpoint: {provenance(self._snapshot)}>"

    def _repr_html_(self) -> str:
        return checkpoint_html(self._snapshot)

    @property
    def step(self) -> int:
        """The training step, or for JIPE the iteration, at which this checkpoint was made."""
        return self._snapshot.step

    @property
    def actions(self) -> tuple[str, ...]:
        """The names of the N actions, in the order of every array. For `versus`, the policies."""
        return Selection.of(self._snapshot).entries

    @property
    def source(self) -> str:
        """Where the moments come from: "exact", "learned", or for monte-carlo "sampled"."""
        return self._snapshot.source

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting of the run, laid out as in its settings.toml."""
        return self._snapshot.setup.settings.model_dump()

    @property
    def curves(self) -> dict[str, Array]:
        """The learning curves up to this step: the columns of metrics.csv, by name."""
        return {name: column.copy() for name, column in curve_columns(self._snapshot)}

    @property
    def improvement(self) -> dict[str, Any] | None:
        """The dictionary that `jdrl improve --json` prints, or None for any other kind of run."""
        found = outcome_of(self._snapshot)
        return improvement_json(found) if found else None

    def in_episode(self, seed: int) -> "Checkpoint":
        """Replace the stored episode with another, so that the state "@N" is a step of that one.

        Args:
            seed: The seed of the episode to play.

        Returns:
            A new checkpoint. This one is unchanged.
        """
        return Checkpoint(in_episode(self._snapshot, seed))

    def law(self, state: StateLike | None = None, **branches: Unpack[Branches]) -> Law:
        """Return the agent's joint distribution of its actions' returns at a state.

        For jipe and monte-carlo, this is the exact distribution or a Monte Carlo estimate of it.
        For the other agents it is the learned distribution.

        Args:
            state: The state. None is the start state.

        Returns:
            A `Law`, whose `mean` has shape [N] and whose `covariance` has shape [N, N].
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
        """Return the joint distribution that this checkpoint's policy really gives at a state.

        It is exact where that is cheap to compute, and otherwise a Monte Carlo estimate.

        Args:
            state: The state. None is the start state.
            horizon: "episode", "unlimited" or a number of steps. None keeps the run's horizon.

        Returns:
            A `Law`, with 95% confidence intervals for whatever was sampled.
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
        """Summarise the joint distribution at a state.

        Args:
            state: The state. None is the start state.
            level: The level of the quantile and CVaR. 0.1 is the worst 10% of returns.
            coupling: "shared", "same-state" or "first-step". None keeps the run's coupling.
            show: The distribution to describe: "learned", "true" or "both".
            horizon: "episode", "unlimited" or a number of steps. None keeps the run's horizon.
            critic: Whether to estimate the return that the policy's critic was trained to predict.

        Returns:
            The dictionary that `jdrl inspect --json` prints.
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
        """Return the value of each of the `actions`, as the environment takes it.

        Args:
            state: The state, which matters only for continuous actions. None is the start state.

        Returns:
            An array of shape [N, action dimensions].
        """
        found = Selection.of(self._snapshot, state).first_actions
        return np.array(self._snapshot.simulator.raw.action_values if found is None else found)

    def policy(self, state: StateLike | None = None) -> Array:
        """Return what the policy does at a state.

        Args:
            state: The state. None is the start state.

        Returns:
            The probability of each of the environment's discrete actions. If actions are
            continuous, it is the policy's most probable action instead.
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
        """Choose an action as a Stable-Baselines3 model does, so `evaluate_policy` accepts this.

        Args:
            observation: An observation from the environment and its `wrappers`, or a batch of them.
            deterministic: Whether to take the most probable action instead of sampling one.
            state: For a policy with a memory, the memory that the previous call returned.
            episode_start: One flag per observation. A true flag clears that episode's memory.
            action_masks: The legal actions for each observation.

        Returns:
            The action (or batch of actions) as the environment takes it, and the policy's memory,
            which is None if it has none.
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
        """Estimate the joint distribution by Monte Carlo, even if an exact solution exists.

        Args:
            state: The state. None is the start state.
            count: The number of paired rollouts. Each one tries every first action.
            seed: The random seed.
            horizon: "episode", "unlimited" or a number of steps. None keeps the run's horizon.

        Returns:
            A `SampleLaw`, whose `returns` have shape [count, N].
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
        """Sample how much more each action returns than the policy's most probable action.

        With `hold_others`, the baseline is the action that the episode played. On a Python
        environment this can be much faster than `rollouts`, because branches that reach the same
        state are not played further. The arguments are the same as for `rollouts`.

        Returns:
            The differences in return, with shape [count, N].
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
        """Play the policy, and return each episode's return.

        It warns if the episodes do not end, and were cut off at jdrl's own limit.

        Args:
            episodes: The number of episodes to play.
            seed: The random seed for the episodes.
            state: The state to start from. None plays whole episodes.
            horizon: "episode", "unlimited" or a number of steps.
            action_noise: The noise on the policy's actions, as for --action-noise.
            observation_noise: The noise on the policy's observations, as for --observation-noise.

        Returns:
            The undiscounted, unclipped returns, with shape [episodes].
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
        """Measure the agent's errors against exact or Monte Carlo answers, over many states.

        Args:
            states: The number of visited states to check. None is 100, or 20 on a slow environment.
            rollouts: The number of rollouts at each state that has no exact answer. None is 1,000,
                or 30 on a slow environment.
            seed: The random seed for the states and rollouts.

        Returns:
            The dictionary that `jdrl calibrate --json` prints.
        """
        query = CalibrationQuery(self._snapshot, states, rollouts, seed)
        return calibration_report(self._service.answer(query))

    def save(self, path: str | Path) -> None:
        """Write this checkpoint to `path` as a .jdrl file, which `load` and the window can open."""
        write_checkpoint(self._snapshot, Path(path))
        warn_of_lacks(self._snapshot.setup)

    def export_policy(self, path: str | Path, *, episodes: int | None = None) -> dict[str, Any]:
        """Write the policy to a file that runs without jdrl.

        It warns if the file holds a distilled (approximate) copy of the policy.

        Args:
            path: The file to write: .onnx, or for a finite environment also .csv or .npy.
            episodes: The number of episodes used to score a distilled copy.

        Returns:
            The dictionary that `jdrl export-policy --json` prints.
        """
        found = export_policy(self._snapshot, Path(path), episodes)
        if found.score:
            warnings.warn(" ".join(found.sentences), stacklevel=2)
        return found.json


def warn_of_lacks(setup: Setup) -> None:
    if setup.lacks:
        warnings.warn(setup.lacks, stacklevel=3)
