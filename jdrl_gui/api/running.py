"""Training, evaluating and solving from a program."""

import signal
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jdrl_gui.agents.agent import Budget
from jdrl_gui.analysis.deciding.frontier import find_frontier
from jdrl_gui.api.checkpoint import Checkpoint, warn_of_lacks
from jdrl_gui.api.loading import Predictor, load, named, warn_of_reading
from jdrl_gui.base.arrays import Array, group
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.machine.signals import on_interrupt
from jdrl_gui.envs.spaces import StateLike
from jdrl_gui.plots.report import frontier_report
from jdrl_gui.runs.caveats import warning_of
from jdrl_gui.runs.evaluating import evaluated
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.settings import merged, read_config
from jdrl_gui.runs.setup import NothingToLearn
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.training import Training, resume_training
from jdrl_gui.runs.variants import carried, env_alone, for_refining, versus_request

if TYPE_CHECKING:
    import gymnasium

    from jdrl_gui.api.loading import Env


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
    """Run to the end, and return the last checkpoint.

    Args:
        env: A name, an MDP file, "module:name", or a Gymnasium environment or its constructor.
        agent: A name from `jdrl list`. "monte-carlo" evaluates `policy` and learns nothing.
        out: A new or empty folder for the run. Without it, nothing is written.
        policy: A name, a file, a function of one observation, or a model that has `predict`.
        likeliest: Whether a stochastic policy always plays its most probable action.
        coupling: How the actions' random numbers are related: "shared" is common random numbers.
        horizon: "episode", "unlimited" or a number of steps.
        processes: The number of worker processes for a slow environment.
        settings: The agent's own, as `jdrl list AGENT` shows them.
        env_args: The environment's own.
        config: A TOML file of the same settings. The other arguments win over it.

    Raises:
        JdrlError: For bad input or a failed run.
    """
    given = {
        "env": named(env),
        "agent": agent,
        "policy": named(policy),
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
        warn_of_lacks(setup)
    warn_of_reading(setup)
    folder = None if out is None else Path(out)
    if not setup.kind.trains:
        return _with_its_warning(evaluated(setup, folder), 3)
    return to_the_end(Training(setup, folder))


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
    """Compare whole policies on common random numbers. The other arguments are as for `train`.

    Args:
        policies: From 2 to 16, each as `train` takes it, or a `Checkpoint`.
        out: A .jdrl file to write.

    Returns:
        A checkpoint whose `actions` are the policies.
    """
    request = {"likeliest": likeliest, "coupling": coupling, "gamma": gamma, "horizon": horizon}
    given = {"env": named(env), "processes": processes, "settings": settings, "env_args": env_args}
    given["seed"] = seed
    names, stored = list[object](), dict[str, bytes]()
    for each in [policies] if isinstance(policies, str) else policies:
        names.append(
            carried(each._snapshot, stored) if isinstance(each, Checkpoint) else named(each)
        )
    setup = prepare(versus_request(merged(request, given), names), Inputs(stored))
    warn_of_reading(setup)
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
    """The best policy for CVaR at each level, as `jdrl frontier --json` prints it.

    Args:
        env: A finite environment. It and the keywords are as for `train`.
        levels: Shares of worst outcomes, each above 0 and at most 1.
        state: Where episodes start. None starts them as the environment does.
    """
    request = {"gamma": gamma, "horizon": horizon, "seed": seed, "env_args": env_args}
    setup = env_alone({"env": named(env), **request})
    warn_of_reading(setup)
    return frontier_report(setup, find_frontier(setup, levels, state))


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
    """Go on with a run, and return its last checkpoint.

    Args:
        path: A run folder, or a lone checkpoint.
        steps: A new total.
        out: A new folder to go on in. A lone checkpoint's is otherwise made beside it.
        trust: As for `load`. The other arguments are as for `train`.
    """
    changes = {"steps": steps, "device": device, "processes": processes, "settings": settings}
    try:
        training = resume_training(path, changes, None if out is None else Path(out), trust)
    except NothingToLearn:
        return load(path, trust=trust)
    if training.note:
        warnings.warn(training.note, stacklevel=2)
    return Checkpoint(training.last_good) if training.complete else to_the_end(training)


def refine(
    source: Checkpoint | str | Path,
    *,
    out: str | Path | None = None,
    steps: int | None = None,
    seed: int | None = None,
    coupling: str | None = None,
    processes: int | None = None,
    settings: Mapping[str, Any] | None = None,
    trust: bool = False,
) -> Checkpoint:
    """Freeze a policy, fit only its joint distribution, and return the last checkpoint.

    Args:
        source: A `Checkpoint` with discrete actions, or a checkpoint or run that `load` takes.
        steps: Of all branches together.
        settings: Refine's own, as `jdrl list refine` shows them.
        trust: As for `load`. The other arguments are as for `train`.
    """
    checkpoint = source if isinstance(source, Checkpoint) else load(source, trust=trust)
    request = {"steps": steps, "seed": seed, "coupling": coupling, "processes": processes}
    setup = for_refining(checkpoint._snapshot, request | {"settings": settings})
    if out is not None:
        warn_of_lacks(setup)
    return to_the_end(Training(setup, None if out is None else Path(out)))


def to_the_end(training: Training) -> Checkpoint:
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
    if warning_of(snapshot):
        warnings.warn(warning_of(snapshot), stacklevel=stacklevel)
    return Checkpoint(snapshot)


def solve(
    env: "str | Path | Env",
    *,
    policy: str | Path | Callable[[Any], Any] | Predictor | None = None,
    gamma: float | None = None,
    settings: Mapping[str, Any] | None = None,
    env_args: Mapping[str, Any] | None = None,
) -> dict[str, Array]:
    """A finite MDP's exact moments, and the linear learners' fixed points.

    Returns:
        Arrays by name, whose first axis is the state. The arguments are as for `train`.
    """
    given = {
        "env": named(env),
        "policy": named(policy),
        "gamma": gamma,
        "settings": settings,
        "env_args": env_args,
    }
    setup = prepare({"agent": "side-by-side", **given})
    warn_of_reading(setup)
    if setup.simulator.table is None:
        raise JdrlError(f"Exact answers need a finite environment, and {env} is not one.")
    arrays = setup.new_agent(Budget(1)).arrays()
    return group(arrays, "reference")


def make_env(env: str, **env_args: Any) -> "gymnasium.Env[Any, Any]":
    """A shipped environment as a Gymnasium environment."""
    from jdrl_gui.envs import gymnasium_env  # Gymnasium is slow to import

    return gymnasium_env.make_env(env, **env_args)
