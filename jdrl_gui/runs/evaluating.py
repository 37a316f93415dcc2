"""Runs that evaluate fixed policies. They hold one episode to point at, and nothing learned."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.episodes import LONGEST_WATCHED, play, require_an_ending
from jdrl_gui.envs.playing import Episode
from jdrl_gui.runs.folders import save_into_run, write_settings
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.lock import lock, require_empty, set_status


def evaluated(setup: Setup, folder: Path | None = None) -> Snapshot:
    """Play the run's episode. With a `folder`, which must be empty, the run is saved there."""
    if folder is not None:
        require_empty(folder)
    require_finite_returns(setup)
    check_cancelled("Playing the first episode")
    env, policy = setup.simulator, setup.problem.policy
    assert policy is not None
    rng = np.random.default_rng([setup.settings.seed, 0, 1])
    played = play(env, policy, 1, rng, LONGEST_WATCHED) if env.slow else play(env, policy, 1, rng)
    snapshot = with_episode(setup, played[1])
    if folder is None:
        return snapshot
    with lock(folder):
        require_empty(folder)
        snapshot = save_into_run(folder, snapshot)
        finish_saving(setup, folder)
    return snapshot


def with_episode(
    setup: Setup, episode: Episode, bookmarks: Mapping[str, str] | None = None, step: int = 0
) -> Snapshot:
    model = setup.kind.model(setup.problem, setup.agent_settings, {})
    curves = {"step": np.zeros(0, dtype=np.int64)}
    return Snapshot(setup, step, {}, model, episode, curves, (), bookmarks or {})


def finish_saving(setup: Setup, folder: Path) -> None:
    """Write everything that follows the checkpoint."""
    write_settings(folder, setup)
    set_status(folder, "finished")


def require_finite_returns(setup: Setup) -> None:
    """With no discount and no horizon, every policy's episodes must end."""
    problem = setup.problem
    if problem.gamma == 1 and problem.horizon is None and setup.simulator.table is None:
        for policy in problem.branches.values() or [problem.policy or problem.original]:
            require_an_ending(setup.simulator, policy, problem.episodic)
