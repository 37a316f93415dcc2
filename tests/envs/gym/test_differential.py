"""`evaluate` and `versus` against a plain Gymnasium loop, on generated environments.

JDRL_COMBINATIONS=N tries N of them. With `-rs`, each refusal is listed as a skip, with its cause.
"""

import os
import random

import numpy as np
import pytest

import jdrl_gui
from tests.envs.gym.generated import Kind, make, plain_loop, policy

EPISODES, GAMMA = 120, 0.9


def assert_alike(found, plain):
    error = np.hypot(found.std(), plain.std()) / np.sqrt(EPISODES)
    assert found.mean() == pytest.approx(plain.mean(), abs=4.5 * error + 1e-9)
    squares = [(each - each.mean()) ** 2 for each in (found, plain)]
    error = np.hypot(*(each.std() for each in squares)) / np.sqrt(EPISODES)
    assert squares[0].mean() == pytest.approx(squares[1].mean(), abs=4.5 * error + 1e-9)


@pytest.mark.filterwarnings("ignore:.*table P")
@pytest.mark.parametrize("seed", range(int(os.environ.get("JDRL_COMBINATIONS", "16"))))
def test_jdrl_earns_what_a_plain_loop_does(seed):
    kind, _ = Kind.drawn(seed), random.seed(seed)
    given, acts = zip(*(policy(kind, number) for number in range(2)), strict=True)
    plain = [plain_loop(kind, act(), EPISODES, GAMMA) for act in acts]
    limit = {"max_episode_steps": kind.steps} if kind.limit == "user" else {}
    request = {
        "gamma": GAMMA,
        "env_args": limit,
        "processes": 0,
        "settings": {"rollouts": EPISODES},
    }

    try:
        checkpoint = jdrl_gui.versus(lambda: make(kind), given, **request)
        assert_alike(checkpoint.evaluate(EPISODES), plain[0][:, 0])
        law = checkpoint.law()
        means = law.mean
    except jdrl_gui.JdrlError as error:
        if kind.randomness == "global" and "the global `random`" in str(error):
            pytest.skip("versus is refused, as the global generator cannot be shared")
        raise
    for entry, returns in enumerate(plain):
        noise = np.hypot(law.std[entry], returns[:, 1].std()) / np.sqrt(EPISODES)
        assert means[entry] == pytest.approx(returns[:, 1].mean(), abs=4.5 * noise + 1e-9)
