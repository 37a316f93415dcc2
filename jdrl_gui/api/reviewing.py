"""Reviewing a policy from a program."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jdrl_gui.api.checkpoint import Checkpoint, warn_of_lacks
from jdrl_gui.api.loading import Predictor, named, warn_of_reading
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.gym.user_modules import is_object
from jdrl_gui.experiments.reviewing import Reviewer
from jdrl_gui.plots.review_json import review_json
from jdrl_gui.runs.opening import Source
from jdrl_gui.runs.settings import merged

if TYPE_CHECKING:
    from jdrl_gui.api.loading import Env


def review(
    policy: Checkpoint | str | Path | Callable[[Any], Any] | Predictor,
    env: "str | Path | Env | None" = None,
    *,
    episodes: int | None = None,
    fail_below: float | None = None,
    gamma: float | None = None,
    seed: int | None = None,
    reviewed: int | None = None,
    search: Sequence[int] = (),
    effort: float | None = None,
    out: str | Path | None = None,
    horizon: str | int | None = None,
    checkpoint: int | None = None,
    likeliest: bool | None = None,
    processes: int | None = None,
    env_args: Mapping[str, Any] | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Find a policy's failures, and search the worst episodes for mistakes.

    Arguments that are not listed here are the same as for `load`.

    Args:
        policy: A `Checkpoint`, or anything that `load` accepts. A saved review is read, and
            continued if it is unfinished.
        episodes: The number of episodes to play. None is 100.
        fail_below: The return below which an episode is a failure. If None, `info["is_success"]`
            decides, or else the environment's registered reward threshold.
        gamma: The discount factor for the gain from fixing a mistake. None is 1 if episodes end.
        seed: The random seed for the episodes. None is 0.
        reviewed: The number of worst episodes to search for mistakes. None is 10.
        search: The seeds of any other episodes to search.
        effort: A multiplier for the number of rollouts per episode. None is 1.
        out: A .jdrl file to save the review in, or an .html report with that file beside it. The
            findings so far are saved even if the review is interrupted.

    Returns:
        The dictionary that `jdrl review --json` prints.
    """
    reviewer, source = Reviewer(out), None
    request = {"env": named(env), "likeliest": likeliest, "processes": processes}
    request |= {"env_args": env_args}
    if not isinstance(policy, Checkpoint):
        source = Source(str(named(policy)), request | {"horizon": horizon}, checkpoint, trust)
        snapshot = source.open()
        warn_of_reading(snapshot.setup, is_new=source.is_policy)
        if any(is_object(name) for _, name in snapshot.setup.roles) and source.is_policy:
            source = None  # no command could name it
    elif merged(request) != merged() or checkpoint is not None:
        raise JdrlError(
            "A Checkpoint already has an environment and settings. To change them, pass them to "
            "load() instead."
        )
    else:
        snapshot = policy._snapshot
    settings = {"episodes": episodes, "fail_below": fail_below, "seed": seed}
    reviewer.begin(
        snapshot, source, gamma, horizon, settings | {"reviewed": reviewed, "effort": effort}
    )
    for _ in reviewer.progress(search):
        pass
    reviewer.write_report()
    if reviewer.file:
        warn_of_lacks(snapshot.setup)
    return review_json(reviewer.review, reviewer.opening)
