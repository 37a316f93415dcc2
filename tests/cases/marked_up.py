"""An environment in which every name would be markup, if it were not escaped."""

import gymnasium
import numpy as np
from gymnasium import spaces

ACTIONS = ["<script>document.title='action'</script>", 'go "on" & <b>up</b>']
FEATURES = ["<img src=x onerror=\"document.title='feature'\">", "it's </svg></pre> $x$"]
PART = "reward_<i>'bonus'</i>"


class Ladder(gymnasium.Env):
    """Four steps. The second action pays 5 more than the first."""

    observation_space = spaces.Box(0, 4, (2,))
    action_space = spaces.Discrete(2)
    observation_names = FEATURES

    def get_action_meanings(self):
        return ACTIONS

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.rung = 0
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self.rung += 1
        reward = 5.0 * action + self.np_random.normal()
        return np.full(2, self.rung, np.float32), reward, self.rung == 4, False, {PART: reward}


def idle(_):
    return 0
