"""Environments with an optimal policy, and the same policy with one fault planted in it."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Road(gymnasium.Env):
    """Three lanes, and a gusty wind. The middle lane pays, and to leave the road ends the drive."""

    observation_space = spaces.Dict({"distance": spaces.Discrete(41), "lane": spaces.Discrete(7)})
    action_space = spaces.Discrete(3)

    def get_action_meanings(self):
        return ["left", "straight", "right"]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.distance, self.lane = 0, 3
        return self._seen(), {}

    def step(self, action):
        gust = int(self.np_random.choice([-1, 0, 1], p=[0.2, 0.6, 0.2]))
        self.distance, self.lane = (
            self.distance + 1,
            int(np.clip(self.lane + action - 1 + gust, 0, 6)),
        )
        crashed, arrived = self.lane in (0, 6), self.distance == 40
        parts = {"reward_lane": -0.5 * abs(self.lane - 3), "reward_crash": -20.0 * crashed}
        info = parts | {"is_success": arrived and not crashed}
        return self._seen(), 2 + sum(parts.values()), crashed or arrived, False, info

    def _seen(self):
        return {"distance": self.distance, "lane": self.lane}


def keep_to_the_middle(seen):
    return 1 + int(np.sign(3 - seen["lane"]))


def drift_right(seen):
    """In lane 4, from distance 10 to 25, it steers away from the middle."""
    return 2 if seen["lane"] == 4 and 10 <= seen["distance"] <= 25 else keep_to_the_middle(seen)


class Kiosk(gymnasium.Env):
    """An endless inventory problem. An order arrives at once, and unmet demand is lost."""

    observation_space = spaces.Box(0, 20, (1,))
    action_space = spaces.Discrete(11)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock = 5
        return np.array([self.stock], np.float32), {}

    def step(self, order):
        surplus = min(self.stock + order, 20) - int(self.np_random.poisson(5))
        self.stock = max(surplus, 0)
        info = {"reward_holding": -1.0 * self.stock, "reward_lost_sales": -9.0 * max(-surplus, 0)}
        return np.array([self.stock], np.float32), sum(info.values()), False, False, info


def order_up_to_eight(seen):
    """8 is the 0.9 quantile of the demand, which is optimal for these costs."""
    return int(max(8 - seen[0], 0))


def forget_to_order(seen):
    """With 2 or 3 in stock, it orders nothing."""
    return 0 if 2 <= seen[0] <= 3 else order_up_to_eight(seen)


class Heater(gymnasium.Env):
    """A noisy temperature, to be kept at 0 by a continuous control, for 60 steps."""

    observation_space = spaces.Dict(
        {"humidity": spaces.Box(0, 1, (), float), "temperature": spaces.Box(-50, 50, (), float)}
    )
    action_space = spaces.Box(-6, 6, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.temperature = 0, 0.0
        return self._seen(), {}

    def step(self, action):
        self.steps += 1
        self.temperature += float(action[0]) + self.np_random.normal()
        return self._seen(), -(self.temperature**2), self.steps == 60, False, {}

    def _seen(self):
        return {
            "humidity": np.array(self.np_random.random()),
            "temperature": np.array(self.temperature),
        }


def cancel_it(seen):
    return np.clip([-seen["temperature"]], -6, 6)


def stall_when_humid(seen):
    """Above a humidity of 0.85, it heats by 3 whatever the temperature."""
    return np.array([3.0]) if seen["humidity"] > 0.85 else cancel_it(seen)


class Shortcut(gymnasium.Env):
    """A shortcut pays 1 more, but one time in 30 it costs 40. The safe way is best."""

    observation_space = spaces.Discrete(9)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, shortcut):
        self.place += 1
        noise, accident = self.np_random.normal(), self.np_random.random() < 1 / 30
        return self.place, noise + shortcut * (1 - 40 * accident), self.place == 8, False, {}


def safe_way(_):
    return 0


class Lottery(Shortcut):
    """Both actions have the same mean, and their noise is not shared."""

    def step(self, action):
        self.place += 1
        paid = self.np_random.exponential(size=2)[action] - 1
        return self.place, paid * (1 if action else -1), self.place == 8, False, {}
