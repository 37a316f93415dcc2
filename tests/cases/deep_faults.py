"""Faults that only a good policy reaches, after 15 steps to the right without a slip."""

import gymnasium
from gymnasium import spaces


class Corridor(gymnasium.Env):
    """The treasure at the end pays 10 once, and each later step there pays 1."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Box(0, 100, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps, self.taken = 0, 0, False
        return self._seen(), {}

    def step(self, action):
        self.place, self.steps = min(self.place + 1, 15) * action, self.steps + 1
        reward = self._pay() if self.place == 15 else 0.0
        return self._seen(), reward, self.steps == 20, False, {}

    def _pay(self):
        reward, self.taken = 1.0 if self.taken else 10.0, True
        return reward

    def _seen(self):
        return self.observation_space.low + [self.place, self.steps]


class Unsaved(Corridor):
    """save_state() leaves out whether the treasure was taken."""

    def save_state(self):
        return self.place, self.steps

    def restore_state(self, saved):
        self.place, self.steps = saved


class InAClosure(Corridor):
    """Whether it was taken is kept where a copy of the attributes does not reach."""

    def reset(self, *, seed=None, options=None):
        prizes = [10.0]
        self._pay = lambda: prizes.pop() if prizes else 1.0
        return super().reset(seed=seed)


def right(observation):
    return 1
