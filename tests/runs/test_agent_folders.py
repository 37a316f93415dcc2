"""RL Zoo folders and folders of checkpoints, held to Stable-Baselines3."""

import json
import shutil
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sb3_contrib.common.wrappers import TimeFeatureWrapper
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import VecNormalize

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.envs.gym import user_modules
from jdrl_gui.envs.gym.old_ids import todays_id
from jdrl_gui.runs.agent_folders.zoo import read_zoo
from jdrl_gui.runs.history import at_step, steps_of
from jdrl_gui.runs.opening import Source
from tests.exported import rows_of
from tests.zoo_folders import (
    library_returns,
    trained,
    vectorised,
    write_evaluations,
    write_settings,
    zoo_folder,
)

CONFIG = Path("logs/CartPole-v1/config.yml")
DOUBLING = """
import pathlib, gymnasium
pathlib.Path("imported").touch()
class Doubled(gymnasium.RewardWrapper):
    def __init__(self, env, by=2):
        super().__init__(env)
        self.by = by
    def reward(self, reward):
        return self.by * reward
gymnasium.register("Mine-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=5)
"""


@pytest.fixture
def evaluate(jdrl):
    def run(*arguments, episodes=3):
        code, out, errors = jdrl("evaluate", *arguments, "--episodes", episodes, "--json")
        assert code == 0, errors
        return json.loads(out) | {"errors": errors}

    return run


@pytest.fixture
def own_module(monkeypatch):
    Path("doubling.py").write_text(DOUBLING)
    monkeypatch.setattr(user_modules, "_trusted", set())
    yield
    sys.modules.pop("doubling", None)
    gymnasium.registry.pop("Mine-v0", None)


def test_arguments_wrappers_normalising_and_stacking_come_in_the_zoos_order(evaluate, monkeypatch):
    config = {
        "env_wrapper": "sb3_contrib.common.wrappers.TimeFeatureWrapper",
        "normalize": "dict(norm_obs=True, norm_reward=False)",
        "frame_stack": 3,
    }
    arguments = {"g": 4.0, "max_episode_steps": 12}
    model = zoo_folder(
        "Pendulum-v1",
        config,
        lambda: TimeFeatureWrapper(gymnasium.make("Pendulum-v1", **arguments)),
        env_kwargs=arguments | {"render_mode": "human"},
    )
    found = evaluate("logs")
    assert_allclose(found["returns"], library_returns(model, found["seeds"]), rtol=1e-5)
    assert found["returns"] != evaluate("logs", "--stochastic")["returns"]
    assert evaluate("logs/Pendulum-v1.zip")["returns"] == found["returns"]

    checkpoint = jdrl_gui.load("logs")
    assert checkpoint.settings["gamma"] == 0.9
    checkpoint.save("agent.jdrl")
    shutil.rmtree("logs")
    monkeypatch.setattr(user_modules, "_trusted", set())
    assert evaluate("agent.jdrl")["returns"] == found["returns"]
    assert evaluate("agent.jdrl", "--stochastic")["returns"] != found["returns"]


class StartsEmpty(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 9, (2,))
    action_space = gymnasium.spaces.Box(-9, 9, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self.steps += 1
        return np.float32([self.steps % 3] * 2), float(action[0]), self.steps == 7, False, {}


def test_an_observation_of_zeros_is_normalised_and_a_stacks_padding_is_not(evaluate):
    model = zoo_folder("Empty-v0", {"normalize": True, "frame_stack": 3}, StartsEmpty)
    found = evaluate("logs", "--env", f"{__name__}:StartsEmpty", episodes=1)
    assert_allclose(found["returns"], library_returns(model, [0]), rtol=1e-5)


def test_a_zip_that_is_given_with_its_environment_still_samples():
    zoo_folder()
    assert jdrl_gui.load("logs").policy().max() == 1
    assert jdrl_gui.load("logs/CartPole-v1.zip", "CartPole-v1").policy().max() < 1


def test_versus_and_train_take_a_folder_and_each_policy_keeps_its_own_way_of_playing(jdrl):
    zoo_folder()
    code, out, _ = jdrl("versus", "--policy=logs", "--policy=uniform", "--out=both.jdrl", "--json")
    assert (code, json.loads(out)["env"]) == (0, "CartPole-v1")
    policies = jdrl_gui.load("both.jdrl")._snapshot.problem.branch_policies
    assert [each.deterministic for each in policies] == [True, False]
    assert jdrl("train", "--agent=monte-carlo", "--policy=logs", "--out=run")[0] == 0
    assert jdrl_gui.load("run").settings["likeliest"] is True
    shutil.copytree("logs", "other")
    write_settings("other", "CartPole-v1", {"frame_stack": 2})
    assert "different wrappers" in jdrl("versus", "--policy=logs", "--policy=other")[2]


@pytest.mark.parametrize(
    ("old", "today"),
    [
        ("LunarLander-v2", ("LunarLander-v3", {})),
        ("Hopper-v3", ("Hopper-v4", {})),
        ("Pusher-v2", ("Pusher-v5", {})),
        ("Ant-v3", ("Ant-v4", {"use_contact_forces": True})),
        ("Ant-v4", ("Ant-v4", {})),
        ("CartPole-v0", ("CartPole-v0", {})),
        ("PendulumNoVel-v1", ("Pendulum-v1", {"wrappers": [{"MaskVelocityWrapper": {}}]})),
        ("Mine-v0", ("Mine-v0", {})),
    ],
)
def test_old_ids(old, today):
    assert todays_id(old) == today


def test_an_atari_folder_samples_and_may_have_only_the_usual_wrapper():
    wrapper = "stable_baselines3.common.atari_wrappers.AtariWrapper"
    config = {"env_wrapper": [{wrapper: {"terminal_on_life_loss": False}}], "frame_stack": 4}
    zoo = read_zoo(write_settings("logs", "PongNoFrameskip-v4", config) / "args.yml")
    assert (zoo.env, zoo.env_args, zoo.likeliest) == ("PongNoFrameskip-v4", {}, False)
    write_settings("logs", "PongNoFrameskip-v4", {"env_wrapper": [{wrapper: {"frame_skip": 2}}]})
    with pytest.raises(JdrlError, match="standard AtariWrapper"):
        read_zoo(zoo.file)


def test_a_folder_from_the_hub_has_its_files_side_by_side(evaluate):
    zoo_folder(config={"normalize": True})
    expected = evaluate("logs")["returns"]
    for file in Path("logs/CartPole-v1").iterdir():
        file.rename(Path("logs", file.name.replace("vecn", "vec_n")))
    shutil.make_archive("logs/train_eval_metrics", "zip", "logs/CartPole-v1")
    assert evaluate("logs")["returns"] == expected


def test_the_user_is_told_of_an_old_id(evaluate):
    zoo_folder("Pendulum-v0", make=lambda: gymnasium.make("Pendulum-v1"))
    found = evaluate("logs", episodes=1)
    assert found["env"] == "Pendulum-v1"
    assert "trained on Pendulum-v0" in found["errors"]


@pytest.mark.parametrize(
    ("line", "refusal"),
    [
        ("callback: !!python/object/apply:os.mkdir [ran]", ""),
        ("policy_kwargs: {activation_fn: !!python/name:doubling.Doubled ''}", ""),
        ("normalize: !!python/object/apply:os.mkdir [ran]", "holds the tag"),
        ("env_wrapper: [!!python/object/new:doubling.Doubled []]", "holds the tag"),
        ("env_kwargs: {x: !!python/module:doubling ''}", "holds the tag"),
        ("env_wrapper: !!python/name:doubling.Doubled ''", "--trust"),
        ("normalize: dict(norm_obs=__import__('os').mkdir('ran'))", "plain values"),
        ("!!python/object/apply:os.mkdir [ran]", "holds the tag"),
        ("env_kwargs: &loop {x: *loop}", "not a small structure"),
        ("env_kwargs: {xml_file: other.xml}", "--trust"),
        ("vec_env_wrapper: doubling.Doubled", "one environment at a time"),
        ("env_wrapper: [{rl_zoo3.wrappers.FrameSkip: {skip: 0}}]", "bad argument. skip"),
        ("frame_stack: four", "its frame_stack is not"),
        ("normalize: true", "statistics are missing"),
        ("normalize: [", "as YAML"),
        ("", "is empty"),
    ],
)
def test_nothing_in_the_yaml_is_run(jdrl, own_module, line, refusal):
    zoo_folder()
    CONFIG.write_text(line)
    code, _, errors = jdrl("evaluate", "logs", "--episodes", 1)
    assert code == (2 if refusal else 0)
    assert refusal in errors
    assert not Path("ran").exists()
    assert not Path("imported").exists()


def test_a_wrapper_of_ones_own_needs_trust_in_a_file_and_none_on_the_command_line(
    jdrl, evaluate, own_module
):
    zoo_folder()
    plain = np.array(evaluate("logs")["returns"])
    write_settings("logs", "CartPole-v1", {"env_wrapper": [{"doubling.Doubled": {"by": 3}}]})
    assert "'doubling'" in jdrl("evaluate", "logs")[2]
    assert not Path("imported").exists()
    assert_allclose(
        evaluate("logs", "--env-arg", "wrappers=doubling:Doubled")["returns"], 2 * plain
    )
    user_modules._trusted.clear()
    jdrl_gui.load("logs", trust=True).save("agent.jdrl")
    user_modules._trusted.clear()
    assert "'doubling'" in jdrl("evaluate", "agent.jdrl")[2]
    assert_allclose(evaluate("agent.jdrl", "--trust")["returns"], 3 * plain)


def test_the_package_that_registers_the_environment_needs_trust(jdrl, evaluate, own_module):
    zoo_folder("Mine-v0", make=lambda: gymnasium.make("CartPole-v1"), gym_packages=["doubling"])
    assert "'doubling'" in jdrl("evaluate", "logs")[2]
    assert not Path("imported").exists()
    assert evaluate("logs", "--trust")["returns"] == [5, 5, 5]


def test_a_score_far_below_the_log_is_said_first(jdrl, evaluate):
    zoo_folder()
    score = evaluate("logs", episodes=30)["mean_return"]
    write_evaluations(10 * score, 10 * score, 11 * score)
    for command in ("evaluate", "inspect", "export --view=marginals --out=figure.csv"):
        code, _, errors = jdrl(*command.split(), "logs")
        assert (code, errors[:70]) == (
            0,
            "Warning: CartPole-v1.zip scores far below its training log, so this en",
        )
    assert next(iter(found := evaluate("logs"))) == "warning"
    assert f"records {11 * score:.3g}" in found["warning"]
    with pytest.warns(UserWarning, match="far below its training log"):
        assert "far below" in jdrl_gui.load("logs").inspect()["caveat"]


def test_noise_and_other_steps_of_the_log_raise_no_alarm(evaluate):
    zoo_folder()
    score = evaluate("logs", episodes=30)["mean_return"]
    for means, last_step in [
        ([1.2 * score] * 3, 32),
        ([score, 10 * score], 32),  # its training swings that much
        ([10 * score] * 3, 9),
    ]:
        write_evaluations(*means, last_step=last_step)
        assert evaluate("logs")["warning"] is None
    write_evaluations(10 * score, score, score, score)
    assert "it got worse in training" in evaluate("logs")["warning"]
    assert "environment" not in evaluate("logs")["warning"]


def test_sampled_play_is_held_to_the_monitors_log_and_a_damaged_log_stops_nothing(evaluate):
    zoo_folder()
    write_evaluations(490, 490)
    assert evaluate("logs", "--stochastic")["warning"] is None
    Path("logs/0.monitor.csv").write_text("#{}\nr,l,t\n" + "480,480,1\n" * 20 + "4")
    assert "0.monitor.csv records 480" in evaluate("logs", "--stochastic")["warning"]
    Path("logs/evaluations.npz").write_bytes(b"PK")
    found = evaluate("logs")
    assert "evaluations.npz" in found["errors"]
    assert "try --stochastic" in found["warning"]


@pytest.mark.parametrize("in_the_zoo", [True, False])
def test_each_checkpoint_plays_with_its_own_weights_and_statistics(jdrl, in_the_zoo):
    zoo_folder(config={"normalize": True}, rollouts=3)
    if not in_the_zoo:
        Path("logs/CartPole-v1/vecnormalize.pkl").rename("logs/vec_normalize.pkl")
        shutil.rmtree("logs/CartPole-v1")
    request = {"likeliest": False} if in_the_zoo else {"env": "CartPole-v1"}
    last = Source("logs", request).open()
    assert steps_of(last, None) == [31, 62, 93, 96]
    state, seen = last.episode.states[3:4], []
    for step in (31, 62, 93):
        model = PPO.load(f"logs/rl_model_{step}_steps.zip")
        file = f"logs/rl_model_vecnormalize_{step}_steps.pkl"
        statistics = VecNormalize.load(file, vectorised(lambda: gymnasium.make("CartPole-v1")))
        given = model.policy.obs_to_tensor(statistics.normalize_obs(state))[0]
        seen.append(model.policy.get_distribution(given).distribution.probs.detach().numpy())
        then = at_step(last, None, step)
        assert (then.step, then.simulator) == (step, last.simulator)
        assert_allclose(then.policy.probabilities(state), seen[-1], atol=1e-5)
    assert np.ptp(seen, axis=0).min() > 1e-3

    flags = "inspect", "logs", "--env=CartPole-v1", "--json"
    found = json.loads(jdrl(*flags, "--checkpoint=62")[1])
    assert (found["step"], Path(found["policy"]).name) == (62, "rl_model_62_steps.zip")
    jdrl("export", *flags[1:3], "--set=rollouts=8", "--view=history", "--out=a.csv")
    assert [row["step"] for row in rows_of("a.csv")] == ["31", "62", "93", "96"]
    assert "31, 62, 93, 96" in jdrl(*flags, "--checkpoint=60")[2]


def test_an_early_checkpoint_that_has_only_the_last_statistics_says_so(evaluate):
    zoo_folder(config={"normalize": True}, rollouts=2)
    Path("logs/rl_model_vecnormalize_31_steps.pkl").unlink()
    assert "plays with the latest" in evaluate("logs", "--checkpoint=31")["errors"]
    assert not evaluate("logs", "--checkpoint=62")["errors"]


def test_a_folder_of_unrelated_or_damaged_models_is_refused():
    env = gymnasium.make("CartPole-v1")
    trained(env, callback=CheckpointCallback(16, "mixed"))
    trained(env).save("mixed/another.zip")
    with pytest.raises(JdrlError, match="different training runs"):
        jdrl_gui.load("mixed", "CartPole-v1")
    zoo_folder(rollouts=2)
    model = Path("logs/CartPole-v1.zip")
    model.write_bytes(model.read_bytes()[:-200])
    with pytest.raises(JdrlError, match=r"CartPole-v1\.zip as a Stable-Baselines3 zip"):
        jdrl_gui.load("logs")
