"""Consecutive episodes of a Gymnasium environment."""

from collections.abc import Sequence

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.draws import Coupling
from jdrl_gui.envs.gym.env import GymnasiumEnv
from jdrl_gui.envs.gym.lockstep import Branch, Lockstep
from jdrl_gui.envs.playing import InOrder, Played
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.stateful_env import SEEDS, EnvState, Trajectory, as_states


class GymnasiumInOrder(InOrder):
    def __init__(
        self, envs: Sequence[GymnasiumEnv], policies: Sequence[Policy], coupling: Coupling
    ) -> None:
        self.envs, self._coupling = envs, coupling
        self._policies = [each.running() if each.running else each for each in policies]

    def play(self, seed: int, longest: int) -> list[Played]:
        return list(map(played, self._branches(seed, longest, keep=False)))

    def watch(self, seed: int, longest: int) -> list[tuple[Played, Array]]:
        return [(played(x), as_states(x.states)) for x in self._branches(seed, longest, keep=True)]

    def _branches(self, seed: int, longest: int, keep: bool) -> list[Branch]:
        branches = []
        for env, policy in zip(self.envs, self._policies, strict=True):
            root = Trajectory(seed, opening=env.next_opening() if keep else None)
            branches.append(Branch(env, EnvState(env.next_episode(seed), root), policy))
        # With the reset's own seed, an environment's `random.Random` would repeat the loop's.
        Lockstep([branches], [seed + SEEDS], self._coupling, keep=keep).play(longest)
        return branches


def played(branch: Branch) -> Played:
    return Played(branch.actions, branch.draws, branch.rewards, branch.terminated, branch.truncated)
