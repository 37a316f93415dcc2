"""The shared-randomness bandit of Kaya, Ghasemi and Hashemi, section 4.1."""

import numpy as np

from jdrl_gui.base.options import Options
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.table import Entry
from jdrl_gui.envs.tabular.simulator import FiniteSimulator

REWARD_MEAN = (0.0, 0.2)
REWARD_COVARIANCE = ((0.8, 0.6), (0.6, 1.0))


def bandit(options: Options) -> FiniteSimulator:
    """One state and two arms, whose Gaussian rewards come from one draw. It never ends."""
    return FiniteSimulator(
        [[[Entry(1.0, 0, mean, False)] for mean in REWARD_MEAN]],
        actions=("ARM 1", "ARM 2"),
        start_probability=np.ones(1),
        discount=0.9,
        fallback_limit=100,
        reward_noise=np.linalg.cholesky(REWARD_COVARIANCE)[None],
        default_policy=Policy.from_table(np.array([[0.0, 1.0]])),
    )
