"""The steps of the stored episode at which the choice of action matters most."""

from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.markov import action_moments
from jdrl_gui.analysis.survey import surveyed
from jdrl_gui.base.arrays import Array
from jdrl_gui.runs.snapshot import Snapshot

MOST_MARKS = 12
TRAIL_STEPS = 8


class EpisodeMeans(NamedTuple):
    steps: Array
    means: Array  # [steps, actions], NaN at a terminal state, and where unknown or not available
    intervals: Array  # [steps, actions, 2], NaN unless the means are sampled

    @property
    def action_gaps(self) -> Array:
        """The mean return of the best action minus that of the worst."""
        return np.asarray(
            np.nan_to_num(np.fmax.reduce(self.means, 1) - np.fmin.reduce(self.means, 1))
        )

    @property
    def critical(self) -> Array:
        """Rows with the largest action gaps, in order. Each is the peak of its neighbourhood."""
        gaps, apart = self.action_gaps, len(self.steps) // (4 * MOST_MARKS)
        # Sampled means are from too few rollouts for their gaps to mean much.
        gaps, marks = gaps * np.isnan(self.intervals).all(), list[int]()
        while len(marks) < min(MOST_MARKS, 1 + len(gaps) // 4) and gaps.max() > 1e-9:
            marks.append(peak := int(gaps.argmax()))
            gaps[max(peak - apart, 0) : peak + apart + 1] = 0
        return np.sort(np.array(marks, dtype=np.int64))


@lru_cache(maxsize=2)
def episode_means(snapshot: Snapshot) -> EpisodeMeans:
    steps = snapshot.sampled_steps(len(snapshot.episode.states))
    sampled = snapshot.is_evaluation and snapshot.simulator.table is None
    if sampled:  # and the survey may have been to any of them
        steps = np.arange(len(snapshot.episode.states))
    states = snapshot.episode.states[steps]
    terminal = snapshot.simulator.is_terminal(states)
    known = snapshot.model.available(states) & ~terminal[:, None]
    problem = snapshot.problem
    if snapshot.simulator.table and problem.episodic and problem.horizon:
        left = (action_moments(problem.after(step), states[[step]]) for step in steps.tolist())
        means = np.concatenate([mean for mean, _ in left])
    else:
        means = snapshot.model.means(states)
    intervals = np.full((*means.shape, 2), np.nan)
    for row, state in enumerate(states if sampled else ()):
        if law := surveyed(snapshot, state):
            intervals[row] = law.mean_interval
    return EpisodeMeans(steps, np.where(known, means, np.nan), intervals)


def next_critical(snapshot: Snapshot, step: int, direction: int) -> int | None:
    """The nearest mark after `step`, or before it if `direction` is −1, wrapping round."""
    found = episode_means(snapshot)
    marks = found.steps[found.critical].tolist()[::direction]
    beyond = [each for each in marks if (each - step) * direction > 0]
    return next(iter(beyond or marks), None)


def trail(snapshot: Snapshot, step: int) -> list[tuple[float, float]]:
    """Where the ball has been since it came into play, the newest first."""
    ball, states = snapshot.simulator.presentation.ball, snapshot.episode.states
    earlier = states[max(step - TRAIL_STEPS, 0) : step + 1][::-1]
    return list(filter(None, takewhile(bool, map(ball, earlier)))) if ball else []


def opening_step(snapshot: Snapshot) -> int:
    """Where the window first looks: the start, or in a ball game just before a critical step."""
    if snapshot.simulator.presentation.ball is None:
        return 0
    found = episode_means(snapshot)
    steps = [
        *np.maximum(found.steps[found.critical] - 2, 0).tolist(),
        *found.steps[TRAIL_STEPS:200].tolist(),
    ]
    return next((step for step in steps if len(trail(snapshot, step)) > TRAIL_STEPS), 0)
