"""Opening a checkpoint or a policy from a program."""

import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from jdrl_gui.analysis.reviewing.choosing import in_episode
from jdrl_gui.api.checkpoint import Checkpoint
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.gym.user_modules import name_of
from jdrl_gui.runs.opening import Source
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.shortfall import check_against_log
from jdrl_gui.runs.variants import recoupled

if TYPE_CHECKING:
    import gymnasium

    Env = gymnasium.Env[Any, Any] | Callable[..., gymnasium.Env[Any, Any]]


class Predictor(Protocol):
    """Any model with Stable-Baselines3's `predict` method."""

    def predict(self, observation: Any, *, deterministic: bool) -> tuple[Any, Any]: ...


def load(
    source: str | Path | Callable[[Any], Any] | Predictor,
    env: "str | Path | Env | None" = None,
    *,
    checkpoint: int | None = None,
    episode: int | None = None,
    likeliest: bool | None = None,
    coupling: str | None = None,
    gamma: float | None = None,
    horizon: str | int | None = None,
    seed: int | None = None,
    processes: int | None = None,
    settings: Mapping[str, Any] | None = None,
    env_args: Mapping[str, Any] | None = None,
    trust: bool = False,
) -> Checkpoint:
    """Open a checkpoint, a run or a policy. Nothing is written.

    Arguments that are not listed here are the same as for `train`.

    Args:
        source: A checkpoint file, a run folder, "example:NAME" or an RL Zoo folder. With `env`, it
            may also be any policy that `train` accepts, or a folder of Stable-Baselines3 zips from
            one training run.
        env: The environment to play a policy in.
        checkpoint: The training step to open, if a folder holds several. None is the last.
        episode: The seed of an episode to use instead of the stored one.
        likeliest: Whether a stochastic policy always plays its most probable action. If None, an RL
            Zoo agent plays as the Zoo evaluates it, and any other policy samples.
        trust: Whether the file may import the modules that it names.

    Returns:
        The checkpoint.

    Raises:
        JdrlError: If the source cannot be read, or does not fit the environment.
    """
    request = {
        "env": named(env),
        "likeliest": likeliest,
        "coupling": coupling,
        "gamma": gamma,
        "horizon": horizon,
        "seed": seed,
        "processes": processes,
        "settings": settings,
        "env_args": env_args,
    }
    opening = Source(str(named(source)), request, checkpoint, trust)
    snapshot = recoupled(in_episode(opening.open(), episode), coupling, horizon=horizon)
    warn_of_reading(snapshot.setup, is_new=opening.is_policy)
    return Checkpoint(snapshot)


def named(given: object) -> object:
    """Return the name by which a run's settings, which are text, refer to an object."""
    if given is None or isinstance(given, str | os.PathLike):
        return given and os.fspath(given)
    if not (callable(given) or hasattr(given, "predict") or hasattr(given, "step")):
        raise JdrlError(
            f"A {type(given).__name__} is not an environment or a policy. Give a name, a file or a "
            "function."
        )
    return name_of(given)


def warn_of_reading(setup: Setup, is_new: bool = True) -> None:
    """Issue the setup's warnings. Notes on how files were read appear only if it `is_new`."""
    said = check_against_log(setup), *setup.remarks.values(), *(setup.warnings if is_new else ())
    for each in filter(None, (*said, *setup.outdated)):
        warnings.warn(each, stacklevel=3)
