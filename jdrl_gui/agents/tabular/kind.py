"""What the agents that hold a number for each pair of states ask of an environment."""

from jdrl_gui.agents.kind import AgentKind
from jdrl_gui.base.errors import JdrlError, TooLarge
from jdrl_gui.envs.simulator import Simulator

MOST_STATES = 10_000


def most_states(simulator: Simulator) -> int:
    """The limit is lower if states include a policy's memory, as nearly all pairs are reachable."""
    return MOST_STATES // 10 if simulator.table and simulator.table.is_augmented else MOST_STATES


class TabularKind(AgentKind):
    def check_env(self, simulator: Simulator, name: str) -> None:
        if simulator.table is None:
            raise JdrlError(
                f"{self.name} needs a finite environment, and the states of {name} are not listed "
                "in a table. Use the monte-carlo or joint-gmm agent."
            )
        if simulator.table.is_augmented and simulator.table.size > most_states(simulator):
            raise TooLarge(
                "Counting this policy's memory as part of the state, there are "
                f"{simulator.table.size:,} states, and {self.name}'s limit is "
                f"{most_states(simulator):,}. Use the monte-carlo agent."
            )
        if simulator.table.size > MOST_STATES:
            raise TooLarge(
                f"This environment has {simulator.table.size:,} states, and the limit for a table "
                f"of their pairs is {MOST_STATES:,}. Use the monte-carlo or joint-gmm agent."
            )
