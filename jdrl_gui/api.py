"""The public Python API."""

import os
import signal
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np

from jdrl_gui.agents.agent import Budget
from jdrl_gui.analysis.deciding.frontier import find_frontier
from jdrl_gui.analysis.evaluation import evaluation_of
from jdrl_gui.analysis.queries import CalibrationQuery
from jdrl_gui.base.arrays import Array, group
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.machine.signals import on_interrupt
from jdrl_gui.envs.gym.user_modules import name_of
from jdrl_gui.envs.spaces import StateLike
from jdrl_gui.evaluation.service import Service
from jdrl_gui.figures import export
from jdrl_gui.figures.notebook import checkpoint_html
from jdrl_gui.figures.request import FigureRequest
from jdrl_gui.laws.law import Law
from jdrl_gui.laws.samples import SampleLaw
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.provenance import provenance
from jdrl_gui.plots.report import calibration_report, frontier_report, inspection
from jdrl_gui.plots.selection import Selection
from jdrl_gui.runs.checkpoint import write_checkpoint
from jdrl_gui.runs.evaluating import evaluated
from jdrl_gui.runs.folders import open_snapshot
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.settings import merged, read_config
from jdrl_gui.runs.setup import NothingToLearn, Setup
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.training import Training, resume_training
from jdrl_gui.runs.variants import carried, env_alone, recoupled, versus_request

if TYPE_CHECKING:
    import gymnasium
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    Env = gymnasium.Env[Any, Any] | Callable[..., gymnasium.Env[Any, Any]]


class Predictor(Protocol):
    def predict(self, observation: Any, *, deterministic: bool) -> tuple[Any, Any]: ...


class Checkpoint:
    """What a run had learned at one step. `train` and `load` return one.

    A state is a name, a number, a vector, "@N" for step N of the stored episode, or None for the
    start state. For `versus`, None draws the start as the environment does.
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
        return self._snapshot.entries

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
        return {name: column.copy() for name, column in self._snapshot.curve_columns}

    def law(self, state: StateLike | None = None) -> Law:
        """The joint distribution of the actions' returns."""
        snapshot, here = self._snapshot, Selection.of(self._snapshot, state)
        if not snapshot.setup.kind.shows_truth:
            return snapshot.law(here.state).named(snapshot.labels)
        return self._service.take(here.returns_query).named(snapshot.labels)

    def truth(self, state: StateLike | None = None, *, horizon: str | int | None = None) -> Law:
        """The distribution under this checkpoint's policy: exact where that fits, or sampled."""
        query = self._selection(state, horizon).truth_query
        return self._service.take(query).named(self._snapshot.labels)

    def inspect(
        self,
        state: StateLike | None = None,
        *,
        level: float = 0.1,
        coupling: str | None = None,
        show: str | None = None,
        horizon: str | int | None = None,
    ) -> dict[str, Any]:
        """All that `jdrl inspect --json` prints."""
        snapshot = recoupled(self._snapshot, coupling, show == "true", horizon)
        return inspection(Focus.at(snapshot, state, level=level, show=show, service=self._service))

    def _selection(self, state: StateLike | None, horizon: str | int | None) -> Selection:
        return Selection.of(recoupled(self._snapshot, None, True, horizon), state)

    def policy(self, state: StateLike | None = None) -> Array:
        """The chance that the policy takes each of the environment's actions."""
        found = self._snapshot.find_state(state)
        return np.array(self._snapshot.policy.probabilities(found[None])[0], dtype=float)

    def rollouts(
        self,
        state: StateLike | None = None,
        count: int = 1000,
        *,
        seed: int = 0,
        horizon: str | int | None = None,
    ) -> SampleLaw:
        """The same distribution, sampled from the simulator."""
        query = self._selection(state, horizon).rollouts_query(count, seed)
        return self._service.take(query).named(self._snapshot.labels)

    def evaluate(
        self,
        episodes: int = 10,
        *,
        seed: int = 0,
        state: StateLike | None = None,
        horizon: str | int | None = None,
    ) -> Array:
        """The policy's undiscounted, unclipped returns: of whole episodes, or from a state."""
        found = evaluation_of(self._snapshot, episodes, seed, state, horizon)
        if found.is_endless:
            warnings.warn(found.scope, stacklevel=2)
        return found.returns

    def calibrate(
        self, states: int | None = None, rollouts: int | None = None, *, seed: int = 0
    ) -> dict[str, Any]:
        """The errors over many states, as `jdrl calibrate --json` prints them."""
        query = CalibrationQuery(self._snapshot, states, rollouts, seed)
        return calibration_report(self._service.answer(query))

    def save(self, path: str | Path) -> None:
        write_checkpoint(self._snapshot, Path(path))
        _warn_of_lacks(self._snapshot.setup)


def train(
    env: "str | Path | Env | None" = None,
    agent: str | None = None,
    *,
    out: str | Path | None = None,
    policy: str | Path | Callable[[Any], Any] | Predictor | None = None,
    likeliest: bool | None = None,
    coupling: str | None = None,
    gamma: float | None = None,
    horizon: str | int | None = None,
    steps: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    processes: int | None = None,
    settings: Mapping[str, Any] | None = None,
    env_args: Mapping[str, Any] | None = None,
    config: str | Path | None = None,
) -> Checkpoint:
    """Run to the end, and return the last checkpoint. Nothing is written unless `out` is given.

    The arguments mirror the flags of `jdrl train`, and win over the `config` file.
    """
    given = {
        "env": _named(env),
        "agent": agent,
        "policy": _named(policy),
        "likeliest": likeliest,
        "coupling": coupling,
        "gamma": gamma,
        "horizon": horizon,
        "steps": steps,
        "seed": seed,
        "device": device,
        "processes": processes,
        "settings": settings,
        "env_args": env_args,
    }
    setup = prepare(merged({} if config is None else read_config(Path(config)), given))
    if out is not None:
        _warn_of_lacks(setup)
    _warn_of_reading(setup)
    folder = None if out is None else Path(out)
    if setup.kind.samples:
        return _with_its_warning(evaluated(setup, folder), 3)
    return _to_the_end(Training(setup, folder))


def versus(
    env: "str | Path | Env",
    policies: Sequence[str | Path | Callable[[Any], Any] | Predictor | Checkpoint],
    *,
    out: str | Path | None = None,
    likeliest: bool | None = None,
    coupling: str | None = None,
    gamma: float | None = None,
    horizon: str | int | None = None,
    seed: int | None = None,
    processes: int | None = None,
    settings: Mapping[str, Any] | None = None,
    env_args: Mapping[str, Any] | None = None,
) -> Checkpoint:
    """Whole policies on shared luck, as a checkpoint in which they take the actions' place."""
    request = {"likeliest": likeliest, "coupling": coupling, "gamma": gamma, "horizon": horizon}
    given = {"env": _named(env), "processes": processes, "settings": settings, "env_args": env_args}
    given["seed"] = seed
    names, stored = list[object](), dict[str, bytes]()
    for each in [policies] if isinstance(policies, str) else policies:
        names.append(
            carried(each._snapshot, stored) if isinstance(each, Checkpoint) else _named(each)
        )
    setup = prepare(versus_request(merged(request, given), names), Inputs(stored))
    _warn_of_reading(setup)
    checkpoint = Checkpoint(evaluated(setup))
    if out is not None:
        checkpoint.save(out)
    return checkpoint


def frontier(
    env: "str | Path | Env",
    levels: Sequence[float] | None = None,
    *,
    state: StateLike | None = None,
    gamma: float | None = None,
    horizon: str | int | None = None,
    seed: int | None = None,
    env_args: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """The best policy for CVaR at each level, as `jdrl frontier --json` prints it."""
    request = {"gamma": gamma, "horizon": horizon, "seed": seed, "env_args": env_args}
    setup = env_alone({"env": _named(env), **request})
    _warn_of_reading(setup)
    return frontier_report(setup, find_frontier(setup, levels, state))


def _named(given: object) -> object:
    """Settings are text, so an object stands in them under a name."""
    if given is None or isinstance(given, str | os.PathLike):
        return given and os.fspath(given)
    if not (callable(given) or hasattr(given, "predict") or hasattr(given, "step")):
        raise JdrlError(
            f"A {type(given).__name__} is no environment or policy. Give a name, a file or a "
            "function."
        )
    return name_of(given)


def _warn_of_reading(setup: Setup) -> None:
    for each in (*setup.warnings, *setup.outdated):
        warnings.warn(each, stacklevel=3)


def _warn_of_lacks(setup: Setup) -> None:
    if setup.lacks:
        warnings.warn(setup.lacks, stacklevel=3)


def resume(
    path: str | Path,
    *,
    steps: int | None = None,
    out: str | Path | None = None,
    device: str | None = None,
    processes: int | None = None,
    settings: Mapping[str, Any] | None = None,
    trust: bool = False,
) -> Checkpoint:
    """Go on with a run or a lone checkpoint. The arguments mirror the flags of `jdrl resume`."""
    changes = {"steps": steps, "device": device, "processes": processes, "settings": settings}
    try:
        training = resume_training(path, changes, None if out is None else Path(out), trust)
    except NothingToLearn:
        return load(path, trust=trust)
    if training.note:
        warnings.warn(training.note, stacklevel=2)
    return Checkpoint(training.last_good) if training.complete else _to_the_end(training)


def _to_the_end(training: Training) -> Checkpoint:
    """Ctrl-C and SIGTERM take their usual course, but only after a save."""
    caught: list[int] = []

    def stop(number: int) -> None:
        caught.append(number)
        training.stop()

    try:
        with on_interrupt(stop):
            snapshot = training.run()
    finally:
        if caught:
            signal.raise_signal(caught[0])
    return _with_its_warning(snapshot, 4)


def _with_its_warning(snapshot: Snapshot, stacklevel: int) -> Checkpoint:
    if snapshot.warning:
        warnings.warn(snapshot.warning, stacklevel=stacklevel)
    return Checkpoint(snapshot)


def solve(
    env: "str | Path | Env",
    *,
    policy: str | Path | Callable[[Any], Any] | Predictor | None = None,
    gamma: float | None = None,
    settings: Mapping[str, Any] | None = None,
    env_args: Mapping[str, Any] | None = None,
) -> dict[str, Array]:
    """A finite MDP's exact moments, and the linear learners' fixed points, for every state."""
    given = {
        "env": _named(env),
        "policy": _named(policy),
        "gamma": gamma,
        "settings": settings,
        "env_args": env_args,
    }
    setup = prepare({"agent": "side-by-side", **given})
    _warn_of_reading(setup)
    if setup.simulator.table is None:
        raise JdrlError(f"Exact answers need a finite environment, and {env} is not one.")
    arrays = setup.new_agent(Budget(1)).arrays()
    return group(arrays, "reference")


def load(path: str | Path, *, trust: bool = False) -> Checkpoint:
    """Open a checkpoint file, a run folder's newest checkpoint, or "example:NAME".

    `trust` lets it import the module of an environment or a policy that it names as `module:name`.
    """
    snapshot = open_snapshot(path, trust)
    for each in snapshot.setup.outdated:
        warnings.warn(each, stacklevel=2)
    return Checkpoint(snapshot)


def figure(
    checkpoint: Checkpoint,
    view: str | Sequence[str] = "panel",
    *,
    state: StateLike | None = None,
    actions: str | Sequence[str | int] | None = None,
    rollouts: int | None = None,
    level: float = 0.1,
    threshold: float | None = None,
    camera: Sequence[float] | None = None,
    limits: Sequence[float] | None = None,
    colour: str = "value",
    against: str | Path | None = None,
    size: str = "auto",
    show: str | None = None,
    coupling: str | None = None,
    horizon: str | int | None = None,
    outcome: str | Sequence[float] = "typical",
    step: int | None = None,
    region: Sequence[float] | None = None,
    levels: Sequence[float] | None = None,
    start: str = "episode",
    sort: str | None = None,
    where: str | None = None,
    title: str | None = None,
    footer: bool = True,
    labels: str | Mapping[str, str] | None = None,
    palette: str = "default",
    ax: "Axes | Sequence[Axes] | None" = None,
) -> "Figure":
    """A view as a matplotlib figure. The arguments mirror the flags of `jdrl export`.

    With `ax`, one for each plot, it draws there and returns their figure.
    """
    given: dict[str, Any] = dict(locals(), view=view if isinstance(view, str) else ",".join(view))
    request = FigureRequest(
        **{x.name: given[x.name] for x in fields(FigureRequest) if x.name in given}
    )
    look, focus = request.look, request.focus(checkpoint._snapshot, service=checkpoint._service)
    if ax is None:
        return export.figure(focus, request.view, size, look=look)
    axes = list(np.array(ax, dtype=object).flat)
    export.draw_into(axes, focus, request.view, look)
    return cast("Figure", axes[0].figure.figure)


def make_env(env: str, **env_args: Any) -> "gymnasium.Env[Any, Any]":
    """A shipped environment as a Gymnasium environment."""
    from jdrl_gui.envs import gymnasium_env  # Gymnasium is slow to import

    return gymnasium_env.make_env(env, **env_args)
