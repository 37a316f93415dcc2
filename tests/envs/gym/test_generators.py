"""The quick seeding of a rollout's step must give each generator a sound stream of its own."""

import random

import numpy as np
from scipy import stats

from jdrl_gui.envs.gym.generators import position_at, streams


def test_positioned_generators_are_uniform_and_independent():
    generators = [np.random.default_rng(0), np.random.default_rng(0), random.Random(0)]
    found, rows = streams(generators[::2], {"nested": generators[1]}), []
    for uniform in np.random.default_rng(1).random(6000).tolist():
        position_at(found, 1 + uniform)
        rows.append([uniform, *(each.random() for each in generators for _ in range(2))])
    cells = (8 * np.array(rows).T).astype(int)
    for first, second in zip(*np.triu_indices(len(cells), 1), strict=True):
        counts = np.bincount(8 * cells[first] + cells[second], minlength=64)
        assert stats.chisquare(counts).pvalue > 1e-4
