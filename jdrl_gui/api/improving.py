"""Improving a policy from a program."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jdrl_gui.analysis.improvement import improvement_setup
from jdrl_gui.api.checkpoint import Checkpoint, warn_of_lacks
from jdrl_gui.api.loading import Predictor, named, warn_of_reading
from jdrl_gui.api.running import to_the_end
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.runs.opening import Source
from jdrl_gui.runs.settings import merged
from jdrl_gui.runs.training import Training

if TYPE_CHECKING:
    from jdrl_gui.api.loading import Env


def improve(
    policy: Checkpoint | str | Path | Callable[[Any], Any] | Predictor,
    env: "str | Path | Env | None" = None,
    *,
    out: str | Path | None = None,
    objective: str | None = None,
    steps: int | None = None,
    seed: int | None = None,
    gamma: float | None = None,
    horizon: str | int | None = None,
    checkpoint: int | None = None,
    likeliest: bool | None = None,
    processes: int | None = None,
    settings: Mapping[str, Any] | None = None,
    env_args: Mapping[str, Any] | None = None,
    trust: bool = False,
) -> Checkpoint:
    """Search for a better policy, using paired rollouts.

    Arguments that are not listed here are the same as for `load`.

    Args:
        policy: A `Checkpoint`, or anything that `load` accepts. Its actions must be discrete.
        out: A new or empty folder for the run. If None, nothing is written.
        objective: What to maximise: "mean" (the default), or "cvar:L" for the mean return of the
            worst fraction L of episodes.
        steps: The total number of environment steps. None is 6,000,000.
        gamma: The discount factor of the return. None is 1.
        settings: Any of the settings that `jdrl list improve` shows.

    Returns:
        The last checkpoint, whose `improvement` says what was found. If no better policy was found,
        it holds the original policy.
    """
    request = {"env": named(env), "likeliest": likeliest, "env_args": env_args}
    changes: dict[str, Any] = {"steps": steps, "seed": seed, "gamma": gamma, "horizon": horizon}
    changes |= {"processes": processes, "settings": settings}
    if not isinstance(policy, Checkpoint):
        source = Source(str(named(policy)), request, checkpoint, trust)
        setup = improvement_setup(source, objective, changes)
    elif merged(request) != merged() or checkpoint is not None:
        raise JdrlError(
            "A Checkpoint already has an environment and settings. To change them, pass them to "
            "load() instead."
        )
    else:
        setup = improvement_setup(policy._snapshot, objective, changes)
    if out is not None:
        warn_of_lacks(setup)
    warn_of_reading(setup)
    return to_the_end(Training(setup, None if out is None else Path(out)))
