"""Plays a checkpoint's policy, and collects its returns."""

from dataclasses import replace

from jdrl_gui.envs.spaces import StateLike
from jdrl_gui.evaluation.branches import BranchOptions
from jdrl_gui.evaluation.episodes import Evaluation, evaluate
from jdrl_gui.runs.settings import read_horizon
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.states import episode_index, find_state
from jdrl_gui.runs.variants import recoupled


def evaluation_of(
    snapshot: Snapshot,
    episodes: int,
    seed: int = 0,
    state: StateLike | None = None,
    horizon: str | int | None = None,
    action_noise: float = 0.0,
    observation_noise: float = 0.0,
) -> Evaluation:
    """The horizon is the episode, unless another is given here or was given to the run."""
    if snapshot.is_evaluation:
        snapshot = recoupled(snapshot, None, horizon=horizon)
        horizon = snapshot.setup.settings.horizon
    noise = BranchOptions.checked(snapshot.problem, None, 1, action_noise, observation_noise)
    problem = noise.applied(snapshot.problem, None, snapshot.episode.states)
    # The discount plays no part, and at 1 it would demand that the rewards come to an end.
    problem = replace(problem, gamma=0.0, discounts=None)
    problem = problem.with_horizon(read_horizon("episode" if horizon is None else horizon))
    if state is None:
        env = problem.simulator.source or problem.simulator
        return evaluate(problem, episodes, seed)._replace(in_order=env.starts.carries, noise=noise)
    found = find_state(snapshot, state)
    problem = problem.at(found, episode_index(snapshot, state))
    return evaluate(problem, episodes, seed, found)._replace(noise=noise)
