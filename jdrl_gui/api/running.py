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
    """Train an agent to the end of its run.

    An argument that is None takes its default for this agent and environment.

    Args:
        env: A name from `jdrl list`, a Gymnasium id, an MDP file, "module:name", or a Gymnasium
            environment or its constructor.
        agent: An algorithm from `jdrl list`. "monte-carlo" evaluates `policy` without training.
        out: A new or empty folder for the run. If None, nothing is written.
        policy: A name such as "optimal", a file, a function of one observation, or a model with a
            `predict` method. "greedy" learns a policy.
        likeliest: Whether a stochastic policy always plays its most probable action.
        coupling: Which random numbers the actions' branches have in common: "shared" (common random
            numbers), "same-state" or "first-step".
        gamma: The discount factor.
        horizon: "episode", "unlimited" or a number of steps.
        steps: The number of training steps. For JIPE, the maximum number of iterations.
        seed: The random seed.
        device: "auto", "cpu", "cuda" or "mps".
        processes: The number of worker processes that step a slow environment.
        settings: The agent's settings, which `jdrl list AGENT` shows.
        env_args: The environment's settings, which `jdrl list ENV` shows.
        config: A TOML file of the same settings. The other arguments override it.

    Returns:
        The last checkpoint.

    Raises:
        JdrlError: If the input is invalid, or the run fails.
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
    """Compare the returns of two or more policies, using common random numbers.

    Arguments that are not listed here are the same as for `train`.

    Args:
        policies: From 2 to 16 policies. Each is a `Checkpoint`, or a `policy` as `train` takes it.
        out: A .jdrl file to save the comparison in.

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
    """Find the policy with the best CVaR at each level, and report its mean and its CVaR.

    Arguments that are not listed here are the same as for `train`.

    Args:
        env: A finite environment.
        levels: The CVaR levels, each above 0 and at most 1. 0.1 is the worst 10% of returns.
        state: The state in which episodes start. None uses the environment's own start.

    Returns:
        The dictionary that `jdrl frontier --json` prints.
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
    """Continue a run from where it stopped. It warns if the run cannot be continued exactly.

    Arguments that are not listed here are the same as for `train`.

    Args:
        path: A run folder, or a checkpoint file.
        steps: A new total number of steps.
        out: A new folder to continue in. For a checkpoint file, the default is a folder beside it.
        trust: Whether the file may import the modules that it names.

    Returns:
        The last checkpoint.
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
    """Keep a policy fixed, and fit its joint return distribution to paired rollouts.

    Arguments that are not listed here are the same as for `train`.

    Args:
        source: A `Checkpoint` with discrete actions, or the path of such a checkpoint or run.
        steps: The number of environment steps, over all branches.
        settings: Any of the settings that `jdrl list refine` shows.
        trust: Whether the file may import the modules that it names.

    Returns:
        The last checkpoint.
    """
    checkpoint = source if isinstance(source, Checkpoint) else load(source, trust=trust)
    request = {"steps": steps, "seed": seed, "coupling": coupling, "processes": processes}
    setup = for_refining(checkpoint._snapshot, request | {"settings": settings})
    if out is not None:
        warn_of_lacks(setup)
    return to_the_end(Training(setup, None if out is None else Path(out)))


def to_the_end(training: Training) -> Checkpoint:
    """Run the training. Ctrl-C and SIGTERM save the run before they take their usual effect."""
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
    """Compute a finite MDP's exact return moments, and the linear learners' fixed points.

    The arguments are the same as for `train`.

    Returns:
        A dictionary of arrays by name. The first axis of each is the state.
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
    """Create one of jdrl's built-in environments, with the Gymnasium interface.

    Args:
        env: A name from `jdrl list`.
        **env_args: The environment's settings, which `jdrl list ENV` shows.

    Returns:
        The Gymnasium environment.
    """
    from jdrl_gui.envs import gymnasium_env  # Gymnasium is slow to import

    return gymnasium_env.make_env(env, **env_args)
