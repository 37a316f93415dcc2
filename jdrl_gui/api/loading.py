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
    """Open whatever a command takes as PATH, or a function or a model. Nothing is written.

    Args:
        source: A checkpoint, a run folder, "example:NAME" or an RL Zoo folder. With `env`, any
            policy that `train` takes, or a folder of one training run's Stable-Baselines3 zips.
        checkpoint: One of the training steps that a folder holds. None is the last.
        episode: A seed, as for `Checkpoint.in_episode`.
        likeliest: Whether a stochastic policy always plays its most probable action. With None,
            only an RL Zoo folder's agent does, as it is evaluated there.
        trust: Lets a file import the modules that it names. The other arguments are as for `train`.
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
    """Settings are text, so an object stands in them under a name."""
    if given is None or isinstance(given, str | os.PathLike):
        return given and os.fspath(given)
    if not (callable(given) or hasattr(given, "predict") or hasattr(given, "step")):
        raise JdrlError(
            f"A {type(given).__name__} is not an environment or a policy. Give a name, a file or a "
            "function."
        )
    return name_of(given)


def warn_of_reading(setup: Setup, is_new: bool = True) -> None:
    """How the user's files were read is told only for a run that `is_new`."""
    said = check_against_log(setup), *setup.remarks.values(), *(setup.warnings if is_new else ())
    for each in filter(None, (*said, *setup.outdated)):
        warnings.warn(each, stacklevel=3)
