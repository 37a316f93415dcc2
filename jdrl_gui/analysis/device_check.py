"""Whether each deep agent learns on a device what it learns on the CPU, and how quickly."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from jdrl_gui.agents.agent import Budget
from jdrl_gui.agents.deep.agent import DeepAgent
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.episodes import play
from jdrl_gui.laws.law import Law
from jdrl_gui.runs.preparing import prepare

AGENTS = ("joint-gmm", "joint-particles", "c51")
TASKS = ("gusty-cartpole", "ALE/Pong-v5")
ROUNDS = 60  # CUDA's choice of a graph falls within these
_WARM_UP_ROUNDS, _STATES = 50, 20
_TOLERANCE = 0.1
_TIMED_SECONDS = 0.5


class Trial(NamedTuple):
    agent: str
    env: str
    device: str
    difference: float
    """The largest difference in any mean or SD, divided by the typical SD."""
    speed: float
    cpu_speed: float
    """Updates a second."""

    @property
    def agrees(self) -> bool:
        return self.difference <= _TOLERANCE

    def __str__(self) -> str:
        return (
            f"{self.agent} on {self.env}: {'agrees' if self.agrees else 'DIFFERS'}, with a "
            f"difference of {self.difference:.1%} of a standard deviation. It makes "
            f"{self.speed:,.0f} updates per second with torch on {self.device}, and "
            f"{self.cpu_speed:,.0f} with the default backend on the CPU."
        )


def compare_with_cpu(device: str) -> Iterator[Trial]:
    """The policy is fixed, so both sides see the same steps."""
    from jdrl_gui.agents.deep.autograd.devices import pick_device  # torch is slow to import

    chosen, note = pick_device(device)
    if device == "auto" and chosen == "cpu":
        fault = note.removesuffix(" Training on cpu.") or "torch finds none on this machine."
        raise JdrlError(f"There is no GPU to check: {fault}")
    for env in TASKS:
        for agent in AGENTS:
            wanted, cpu_speed = _trained(env, agent, "cpu", "auto")
            found, speed = _trained(env, agent, chosen, "torch")
            apart = np.abs([found.mean - wanted.mean, found.std - wanted.std]).max()
            yield Trial(agent, env, chosen, float(apart / wanted.std.mean()), speed, cpu_speed)


def verdict(trials: Sequence[Trial]) -> str:
    device, failed = trials[0].device, sum(not each.agrees for each in trials)
    if failed:
        return f"Do not trust {device}: {failed} of {len(trials)} results differ from the CPU's."
    return f"All {len(trials)} results on {device} agree with the CPU's."


def _trained(env: str, name: str, device: str, backend: str) -> tuple[Law, float]:
    """The distributions along a little play, and then the speed of updates."""
    games, rounds = 8, _WARM_UP_ROUNDS + ROUNDS
    settings: dict[str, Any] = {"environments": games, "warm_up_share": _WARM_UP_ROUNDS / rounds}
    settings |= {"backend": backend, "averaging_share": 0}
    request = {"env": env, "agent": name, "policy": "uniform", "processes": 0}
    setup = prepare(request | {"settings": settings})
    problem, rng = setup.problem, np.random.default_rng(0)
    agent = setup.new_agent(Budget(games * rounds, 0, device))
    assert isinstance(agent, DeepAgent)
    while agent.progress < 1:
        agent.advance()
    states = play(setup.simulator, setup.simulator.uniform_policy, 1, rng, _STATES)[1].states
    laws = agent.model(problem, agent.settings, agent.arrays()).laws(states)
    started, updates = time.perf_counter(), 0
    while time.perf_counter() < started + _TIMED_SECONDS:
        agent.update()
        updates += 1
    agent.metrics()  # which waits for the device
    return laws, updates / (time.perf_counter() - started)
