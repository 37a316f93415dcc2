"""What a Stable-Baselines3 model records of its spaces, and the algorithms of sb3-contrib."""

from pathlib import Path

import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.wrappers import TransformAction, TransformObservation
from numpy.testing import assert_allclose
from sb3_contrib import ARS, MaskablePPO
from stable_baselines3 import DQN, PPO

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.policies.sb3_models import model_outputs
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.outside_agents import zip_outputs
from jdrl_gui.runs.preparing import prepare
from tests.cases.saved_agents import Scales, Thermostat
from tests.policies.agents import Dial, Gauges, Screen, assert_plays_as, set_up, shaken, trained

STORED = Path(__file__).parents[1] / "data" / "format-2-agents"


def copying(env, policy="MlpPolicy"):
    """A PPO whose action is the number of the input that is 1."""
    model = PPO(policy, env, policy_kwargs={"net_arch": []})
    weight = model.policy.action_net.weight
    weight.data = 30 * torch.eye(*weight.shape)
    model.save("agent")
    return model


def test_actions_are_counted_from_zero_as_that_library_counts_them():
    model = copying(Thermostat())
    for given in (model, "agent.zip"):
        checkpoint = jdrl_gui.train(Thermostat, "monte-carlo", policy=given)
        assert np.mean(checkpoint.evaluate(40)) == 1
    setup = set_up(Thermostat, "agent.zip")
    assert prepare(setup.request | {"policy": "uniform"}).simulator.actions == ("-1", "0", "1")
    with pytest.raises(
        JdrlError, match=r"uniform and the Stable-Baselines3.*actions_from_zero=true"
    ):
        jdrl_gui.versus(Thermostat, ["uniform", "agent.zip"])
    jdrl_gui.versus(Thermostat, ["uniform", "agent.zip"], env_args={"actions_from_zero": True})


def test_keys_are_in_the_order_of_training():
    model = copying(Scales(from_pairs=True), "MultiInputPolicy")
    for given in (model, "agent.zip"):
        assert np.mean(jdrl_gui.train(Scales, "monte-carlo", policy=given).evaluate(40)) == 1


def shown_as(env, space, change=lambda seen: seen):
    return lambda: TransformObservation(env(), change, space)


FLOAT_SCREEN = shown_as(Screen, spaces.Box(0, 255, (5, 6, 3)), np.float32)


@pytest.mark.parametrize(
    ("training", "playing", "options"),
    [
        (Screen, FLOAT_SCREEN, {}),
        (FLOAT_SCREEN, Screen, {}),
        (Screen, Screen, {"normalize_images": False}),
        (*[shown_as(Dial, spaces.Discrete(10, start=1), lambda seen: seen + 1)] * 2, {}),
    ],
)
def test_observations_are_encoded_by_the_saved_space(training, playing, options):
    model = trained(PPO, training(), **options)
    model.save("agent")
    setup = set_up(playing, "agent.zip")
    states = setup.simulator.start(8, np.random.default_rng(0))
    seen = model.policy.obs_to_tensor(np.array(setup.simulator.raw.observations(states)))[0]
    theirs = model.policy.get_distribution(seen).distribution.probs.detach()
    assert_allclose(setup.problem.policy.probabilities(states), theirs, atol=1e-4)


@pytest.mark.parametrize(
    ("training", "playing", "cause"),
    [
        (shown_as(Screen, spaces.Box(0, 1, (5, 6, 3))), Screen, r"Box\(0, 1, .*Box\(0, 255"),
        (shown_as(Gauges, spaces.Box(-1, 1, (3,))), Gauges, r"Box\(-1, 1, .*Box\(-inf"),
        (shown_as(Gauges, spaces.Box(-9, 9, (3,))), Gauges, r"Box\(-9, 9, .*Box\(-inf"),
        (shown_as(Gauges, spaces.Box(-999, 999, (3,), int)), Gauges, "int64.*float32"),
        (Dial, shown_as(Dial, spaces.Discrete(9, start=1), lambda x: x + 1), "start=1"),
        (*[shown_as(Dial, spaces.Discrete(9, start=-9), lambda x: x - 9)] * 2, "counts Discrete"),
        (lambda: TransformAction(Thermostat(), int, spaces.Discrete(3)), Thermostat, "at -1"),
    ],
)
def test_a_saved_space_that_does_not_suit_is_refused(training, playing, cause):
    model = copying(training())
    for given in ("agent.zip", model):
        with pytest.raises(JdrlError, match=cause):
            jdrl_gui.train(playing, "monte-carlo", policy=given)


@pytest.mark.parametrize("policy", ["MlpPolicy", "LinearPolicy"])
def test_ars_is_played(policy):
    model = shaken(ARS(policy, Dial(), seed=0))
    model.save("agent")
    for given in ("agent.zip", model):
        assert len(set(assert_plays_as(model, Dial, given))) > 1


def test_an_agent_with_continuous_actions_is_named_as_such():
    ARS("LinearPolicy", "Pendulum-v1").save("agent")
    with pytest.raises(JdrlError, match=r"its actions are Box\(-2, 2"):
        set_up("CartPole-v1", "agent.zip")


@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO, DQN])
def test_whether_it_was_trained_with_masks_is_known(algorithm):
    small = {"buffer_size": 1} if algorithm is DQN else {}
    model = shaken(algorithm("MlpPolicy", Dial(), seed=0, **small))
    model.save("agent")
    task = set_up(Dial, "uniform").simulator
    theirs = model.predict(np.arange(9), deterministic=True)[0]
    for outputs in (zip_outputs("agent.zip", task, Inputs()), model_outputs("it", model, task)):
        assert outputs.masked is (algorithm is MaskablePPO)
        assert outputs.scores(list(range(9))).argmax(1).tolist() == theirs.tolist()


@pytest.mark.parametrize(
    ("name", "first", "outdated"),
    [
        ("thermostat", [0.93671, 0.05210, 0.01118], "counted from 0"),
        ("scales", [0.03726, 0.96274], "order of its training"),
        ("valves", [0, 0.5, 0.5, 0], "is ambiguous"),
        ("pong", [0, 1, 0, 0, 0, 0], "Atari preprocessing"),
        ("pole", [0.50051, 0.49949], ""),
        ("raw-pong", [1 / 6] * 6, ""),
    ],
)
def test_a_checkpoint_of_format_2_opens_as_it_was_made(name, first, outdated):
    """`first` is what the release that wrote it gave at its first state."""
    stored = jdrl_gui.load(STORED / f"{name}.jdrl", trust=True)
    stored.save("again.jdrl")
    for checkpoint in (stored, jdrl_gui.load("again.jdrl", trust=True)):
        assert_allclose(checkpoint.policy("@0"), first, atol=1e-5)
        notes = " ".join(checkpoint._snapshot.setup.outdated)
        assert outdated in notes if outdated else not notes
