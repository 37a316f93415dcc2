"""MuJoCo environments as users write them, and policies that keep a robot moving."""

import gymnasium
import numpy as np
from gymnasium.envs.mujoco.hopper_v5 import HopperEnv
from gymnasium.wrappers import (
    FrameStackObservation,
    NormalizeObservation,
    TimeLimit,
    TransformReward,
)


def wiggle(size):
    """A smooth function of the whole observation, so that any error in a state shows."""

    def policy(observation):
        return 0.3 * np.sin(np.arange(size) + 3 * np.ravel(observation).sum())

    return policy


class Loaded(HopperEnv):
    """Its model and its attributes change in reset() and step(), and it reads live views."""

    def __init__(self, **arguments):
        super().__init__(terminate_when_unhealthy=False, **arguments)
        self.height, self.foot = self.data.qpos[1:2], self.data.body("foot")
        self.mass, self.past = self.model.body_mass[1:2], []

    def reset_model(self):
        self.mass[0] = self.np_random.uniform(3, 5)
        self.model.opt.gravity[2], self.model.opt.density = -9.81, 0.0
        self.past.clear()
        vars(self).pop("bonus", None)
        return super().reset_model()

    def step(self, action):
        before = self.data.contact.dist.sum() + self.height[0] + self.foot.xpos[2]
        self.mass *= 1 + 0.01 * action[0]
        self.model.opt.gravity[2] += 0.01 * action[1]
        self.model.opt.density += abs(action[2])
        self.past.append(action[0])
        if action[0] > 0.2:
            self.bonus = getattr(self, "bonus", 0) + 1
        seen, paid, *rest = super().step(action)
        return seen, paid + before + sum(self.past) + getattr(self, "bonus", 0), *rest


def wrapped():
    return FrameStackObservation(TransformReward(Loaded(), lambda paid: 2 * paid), 2)


class InAClosure(HopperEnv):
    """No snapshot can see its count."""

    def __init__(self):
        super().__init__(terminate_when_unhealthy=False)
        count = [0]

        def counted(add):
            count[0] = count[0] + 1 if add else 0
            return count[0]

        self.counted = counted

    def reset_model(self):
        self.counted(False)
        return super().reset_model()

    def step(self, action):
        seen, paid, *rest = super().step(action)
        return seen, paid + self.counted(True), *rest


class UnpicklableLater(HopperEnv):
    def __init__(self):
        super().__init__(terminate_when_unhealthy=False)

    def reset_model(self):
        self.prizes = None
        return super().reset_model()

    def step(self, action):
        if self.data.time > 0.05:
            self.prizes = self.prizes or (each for each in range(10_000))
        seen, paid, *rest = super().step(action)
        return seen, paid + (next(self.prizes) if self.prizes else 0), *rest


class FinishLine(HopperEnv):
    """It starts at a place that it cannot see, and is paid for where it is after ten steps."""

    def reset_model(self):
        super().reset_model()
        self.set_state(self.data.qpos + np.eye(6)[0] * self.np_random.normal(), self.data.qvel)
        self.steps = 0
        return self._get_obs()

    def step(self, action):
        self.steps += 1
        last = self.steps == 10
        return super().step(action)[0], last * self.data.qpos[0], last, False, {}


def heavy_hopper():
    env = gymnasium.make("Hopper-v5")
    env.unwrapped.model.body_mass[1] *= 3
    return TimeLimit(env, 30)


def normalised():
    return NormalizeObservation(gymnasium.make("Hopper-v5"))
