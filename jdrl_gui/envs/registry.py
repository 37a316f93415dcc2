"""Environments by name."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from jdrl_gui.base.options import Options
from jdrl_gui.base.registry import Registry
from jdrl_gui.envs.atari.options import AtariOptions, PixelOptions, atari_options
from jdrl_gui.envs.classic.acrobot import Acrobot
from jdrl_gui.envs.classic.cartpole import CartPole, GustOptions
from jdrl_gui.envs.classic.mountain_car import MountainCar, MountainCarOptions
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.tabular import toy_text
from jdrl_gui.envs.tabular.bandit import bandit
from jdrl_gui.envs.tabular.chain import ChainOptions, tamar_chain
from jdrl_gui.envs.tabular.gridworld import GridworldOptions, windy_gridworld


@dataclass(frozen=True)
class EnvKind:
    name: str
    summary: str
    build: Callable[[Any], Simulator]
    """From an instance of `options`."""
    options: type[Options] = Options


def _atari(name: str, options: PixelOptions) -> Simulator:
    from jdrl_gui.envs.atari.simulator import from_pixels  # loads the emulator

    return from_pixels(name, options)


def _pong_objects(options: AtariOptions) -> Simulator:
    from jdrl_gui.envs.atari.pong import PongObjects  # loads the emulator

    return PongObjects(options)


def _toy_text(
    name: str, summary: str, build: Callable[[str, Any], Simulator], options: type[Options]
) -> EnvKind:
    return EnvKind(name, f"Gymnasium's {summary}", partial(build, name), options)


ENVS = Registry(
    "environment",
    EnvKind(
        "bandit",
        "A two-armed bandit whose Gaussian rewards come from the same random number",
        bandit,
    ),
    EnvKind(
        "windy-gridworld",
        "A gridworld in which random gusts push the agent away from the goal",
        windy_gridworld,
        GridworldOptions,
    ),
    EnvKind(
        "CartPole-v1", "Balance a pole on a cart, with deterministic dynamics", lambda _: CartPole()
    ),
    EnvKind(
        "gusty-cartpole",
        "CartPole with a random Gaussian force at each step",
        lambda options: CartPole(options.gust),
        GustOptions,
    ),
    EnvKind(
        "tamar-chain",
        "A biased random walk along a chain (Tamar et al., 2016)",
        tamar_chain,
        ChainOptions,
    ),
    EnvKind(
        "MountainCar-v0",
        "Drive an underpowered car up a hill by rocking back and forth",
        MountainCar,
        MountainCarOptions,
    ),
    EnvKind(
        "Acrobot-v1",
        "Swing a two-link pendulum above a line, with deterministic dynamics",
        lambda _: Acrobot(),
    ),
    EnvKind(
        "pong-objects",
        "Atari Pong, observed as the positions of the ball and the paddles",
        _pong_objects,
        AtariOptions,
    ),
    EnvKind(
        "ALE/Pong-v5",
        "Atari Pong from pixels. Any other ALE/Game-v5 id works in the same way",
        partial(_atari, "ALE/Pong-v5"),
        PixelOptions,
    ),
    _toy_text(
        "FrozenLake-v1",
        "4 × 4 frozen lake, with slippery ice and holes",
        toy_text.frozen_lake,
        toy_text.LakeOptions,
    ),
    _toy_text(
        "FrozenLake8x8-v1",
        "8 × 8 frozen lake, with slippery ice and holes",
        toy_text.frozen_lake,
        toy_text.LargeLakeOptions,
    ),
    _toy_text(
        "CliffWalking-v1",
        "walk to a goal along the edge of a cliff",
        toy_text.cliff_walking,
        toy_text.CliffOptions,
    ),
    _toy_text(
        "CliffWalkingSlippery-v1",
        "cliff walk, in which moves can slip sideways",
        toy_text.cliff_walking,
        toy_text.SlipperyCliffOptions,
    ),
    _toy_text(
        "Taxi-v4",
        "taxi, which picks up a passenger and drops them off",
        toy_text.taxi,
        toy_text.TaxiOptions,
    ),
)


def as_in_gymnasium(name: str) -> str:
    """The name of Gymnasium's own version of a shipped environment, which can take wrappers."""
    return f"gymnasium:{name}" if name in ENVS and re.fullmatch(r"\w+-v\d+", name) else name


def find_env(name: str) -> EnvKind:
    """A registered environment, an ALE game, a Gymnasium id or the user's `module:name`."""
    if name in ENVS:
        return ENVS[name]
    if of_a_game := atari_options(name):
        from jdrl_gui.envs.atari.simulator import find_rom

        find_rom(name)  # refuses an unknown game now, and not when it is built
        return EnvKind(name, "", partial(_atari, name), of_a_game)
    from jdrl_gui.envs.gym import lookup, options, simulator, tables  # Gymnasium is slow to import

    maker = lookup.find_maker(name, ENVS)

    def build(chosen: options.GymnasiumOptions) -> Simulator:
        made = maker.under(chosen.wrappers, chosen.max_episode_steps) if chosen.wrappers else maker
        played = simulator.GymnasiumSimulator(made, chosen)
        return (
            played
            if chosen.use_table is False
            else tables.with_table(played, bool(chosen.use_table))
        )

    return EnvKind(name, "", build, options.GymnasiumOptions.taking(maker.arguments))
