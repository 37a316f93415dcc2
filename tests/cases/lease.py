"""A 30-day contract. Renting nets 1 a day; buying costs 40 once and then nets 2 a day."""

import gymnasium
from gymnasium import spaces


class Lease(gymnasium.Env):
    action_space = spaces.Discrete(2)
    observation_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.owned = False
        return 0, {}

    def step(self, action):
        price = 40.0 if action == 1 and not self.owned else 0.0
        self.owned = self.owned or action == 1
        return int(self.owned), (2.0 if self.owned else 1.0) - price, False, False, {}


gymnasium.register("Lease-v0", Lease, max_episode_steps=30)


def logged():
    """The same environment, with its time limit under a wrapper that changes nothing."""
    return gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("Lease-v0"))


def rent(observation):
    return 0


def buy(observation):
    return 1


class Repeat(gymnasium.Wrapper):
    """Each action lasts three days."""

    def step(self, action):
        total = 0.0
        for _ in range(3):
            seen, reward, terminated, truncated, info = self.env.step(action)
            total += reward
            if terminated or truncated:
                break
        return seen, total, terminated, truncated, info


class Deposit(gymnasium.Wrapper):
    """A deposit of 100 comes back when the contract runs out."""

    def step(self, action):
        seen, reward, terminated, truncated, info = self.env.step(action)
        return seen, reward + 100 * truncated, terminated, truncated, info


def repeated():
    return Repeat(gymnasium.make("Lease-v0"))


def with_deposit():
    return Deposit(gymnasium.make("Lease-v0"))


class Jackpot(Lease):
    """Nothing is paid until step 800, which pays a million."""

    def reset(self, *, seed=None, options=None):
        self.day = 0
        return super().reset(seed=seed)

    def step(self, action):
        self.day += 1
        return 0, 1e6 * (self.day == 800), False, False, {}


class LongLease(Jackpot):
    """It has no time limit, and terminates after 1,500 days."""

    def step(self, action):
        self.day += 1
        return 0, 1.0, self.day == 1500, False, {}


class Loyalty(gymnasium.Wrapper):
    """Whoever stays to the end of a long contract gets 100. A short one pays nothing."""

    def reset(self, **arguments):
        self.days = 0
        return self.env.reset(**arguments)

    def step(self, action):
        seen, reward, terminated, truncated, info = self.env.step(action)
        self.days += 1
        return seen, reward + 100 * (truncated and self.days > 20), terminated, truncated, info


def with_loyalty():
    return Loyalty(gymnasium.make("Lease-v0"))
