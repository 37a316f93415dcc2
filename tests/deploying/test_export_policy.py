"""Exported files, run in onnxruntime alone in a plain Gymnasium loop."""

import json
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import onnx
import onnxruntime
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper, numpy_helper

import jdrl_gui
from examples.lost_sales import LostSales, base_stock
from jdrl_gui.agents.deep.c51 import HistogramHead
from jdrl_gui.api.checkpoint import Checkpoint
from jdrl_gui.improving.corrections import MEMBERS, WIDTH, Correction
from jdrl_gui.runs.preparing import prepare
from tests.cases.spaces import Tabled

pytestmark = [
    pytest.mark.usefixtures("brief_rounds"),
    pytest.mark.filterwarnings("ignore:It is a distilled copy"),
]

LUCK = """state,action,probability,next_state,reward
draw,keep,0.5,choose,0
draw,keep,0.5,choose,10
draw,bet,0.5,choose,0
draw,bet,0.5,choose,10
choose,keep,1,end,0
choose,bet,0.5,end,-5
choose,bet,0.5,end,20
"""


@pytest.fixture(autouse=True)
def brief_checks(monkeypatch):
    monkeypatch.setattr("jdrl_gui.envs.gym.resets._STEPS", 30)
    monkeypatch.setattr("jdrl_gui.deploying.checking._STATES", 160)
    monkeypatch.setattr("jdrl_gui.deploying.checking._IMAGES", 12)
    monkeypatch.setattr("jdrl_gui.deploying.onnx_file._STEPS_FOR_A_MASK", 3)
    monkeypatch.setattr("jdrl_gui.deploying.distilling._STATES_IN_A_ROUND", 400)
    monkeypatch.setattr("jdrl_gui.deploying.distilling._EPISODES_AT_ONCE", 4)


class Noise(gymnasium.Env):
    """Random observations and rewards for 10 steps, and perhaps random masks."""

    def __init__(self, observations, actions, masked=False):
        self.observation_space, self.action_space, self.masked = observations, actions, masked

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.look()

    def look(self):
        rng = self.np_random
        self.mask = rng.permutation([1, 1, 0]).astype(np.int8)
        info = {"action_mask": self.mask} if self.masked else {}
        return drawn(self.observation_space, rng), info

    def step(self, action):
        assert self.action_space.contains(action)
        assert not self.masked or self.mask[action - self.action_space.start]
        self.steps += 1
        seen, info = self.look()
        return seen, self.np_random.normal(), self.steps == 10, False, info


def drawn(space, rng):
    if isinstance(space, spaces.Dict):
        return {key: drawn(part, rng) for key, part in space.items()}
    if isinstance(space, spaces.Discrete):
        return int(space.start + rng.integers(space.n))
    return rng.uniform(space.low, space.high).astype(space.dtype)


VECTOR, THREE = spaces.Box(-3, 5, (4,)), spaces.Discrete(3, start=-1)
MIXED = spaces.Dict({"door": spaces.Discrete(3, start=2), "place": spaces.Box(0, 9, (2,))})


def steps_of(path, env, episodes=4):
    """Each step's observation, the file's inputs and outputs, and the earlier rewards."""
    session = onnxruntime.InferenceSession(str(path))
    names = [each.name for each in session.get_inputs()]
    first = json.loads(session.get_modelmeta().custom_metadata_map.get("first_memory", "[]"))
    for seed in range(episodes):
        (seen, info), memory, rewards, ended = env.reset(seed=seed), [first], [], False
        while not ended:
            given = {"observation": [seen], "memory": memory, "reward": (rewards or [0.0])[-1:]}
            if isinstance(seen, dict):
                given["observation"] = np.hstack(list(seen.values()))[None].astype(np.float32)
            given["action_mask"] = np.array([info.get("action_mask", 1)], bool)
            feed = {name: np.array(given[name]) for name in names}
            values = session.run(None, feed)
            found = {x.name: y for x, y in zip(session.get_outputs(), values, strict=True)}
            yield seen, feed, found, rewards
            seen, reward, terminated, truncated, info = env.step(found["action"][0])
            memory, ended = found.get("next_memory"), terminated or truncated
            rewards = [*rewards, float(reward)]


def assert_acts_alike(checkpoint, env, episodes=4, name="policy.onnx"):
    """And so does the file when jdrl opens it again."""
    report, actions = checkpoint.export_policy(name), set()
    assert (report["agreement"], report["distilled"]) == (1, False)
    again = jdrl_gui.load(name, checkpoint.settings["env"], processes=0)
    for seen, feed, found, _ in steps_of(name, env, episodes):
        for each in (checkpoint, again):
            action = each.predict(seen, action_masks=feed.get("action_mask"))[0]
            assert_array_equal(found["action"], [action])
        actions.add(found["action"].tobytes())
    assert len(actions) > 1
    return report


def with_corrections(policy, env, **options):
    """A run of `improve` with two rounds of random corrections, which change many actions."""
    snapshot = jdrl_gui.improve(policy, env, steps=1, processes=0, **options)._snapshot
    improved, rng = snapshot.model.improved, np.random.default_rng(0)
    sizes = improved.features.size, WIDTH, WIDTH, len(improved.env.actions)

    def correction():
        shapes = [(n, sizes[layer + 1]) for layer in range(3) for n in (sizes[layer], 1)]
        weights = [(rng.normal(size=x) + 0.4 * rng.normal(size=(MEMBERS, *x))) / 8 for x in shapes]
        return Correction(*np.array([[-0.97], [9], [0.1], [0.1]]).repeat(sizes[0], 1), *weights)

    target = None if improved.target is None else 2.5
    improved = replace(improved, corrections=(correction(), correction()), target=target)
    problem = replace(snapshot.model.problem, policy=improved.policy)
    model = replace(snapshot.model, improved=improved, problem=problem)
    return Checkpoint(replace(snapshot, model=model))


def untrained(env, **options):
    """A C51 whose random weights are large enough for its action to vary."""
    snapshot = jdrl_gui.load("uniform", env, processes=0)._snapshot
    setup = prepare({"env": snapshot.setup.settings.env, "agent": "c51", **options})
    head, rng = HistogramHead(setup.problem, setup.agent_settings), np.random.default_rng(0)
    arrays = {"atoms": np.linspace(0, 1, setup.agent_settings.atoms)}
    for name, each in head.random_weights(rng).items():
        centred = each - each.mean((1, 2, 3), keepdims=True) if each.ndim == 4 else each
        arrays[name] = centred * (30 if name.endswith("weight") else 1)
    if setup.simulator.space.standardised:
        shape = setup.simulator.space.shape
        arrays |= {"input.centre": rng.normal(size=shape), "input.spread": 0.5 + rng.random(shape)}
    return Checkpoint(replace(snapshot, setup=setup, arrays=arrays, model=head.model(arrays)))


@pytest.fixture
def few_episodes(monkeypatch):
    monkeypatch.setattr("jdrl_gui.improving.agent._MOST_EPISODES", 8)


@pytest.mark.parametrize("example", ["cartpole", "gusty-particles"])
def test_a_trained_network_acts_as_in_jdrl(example):
    env = gymnasium.make("CartPole-v1", max_episode_steps=100)
    assert_acts_alike(jdrl_gui.load(f"example:{example}"), env, 2)


def test_angles_are_given_as_gymnasium_gives_them():
    env = gymnasium.make("Acrobot-v1", max_episode_steps=3)
    env.reset = partial(env.reset, options={"low": -3, "high": 3})
    assert_acts_alike(untrained("Acrobot-v1"), env, 20)


@pytest.mark.parametrize(
    ("observations", "actions", "masked", "settings"),
    [
        (MIXED, THREE, True, {}),
        (VECTOR, spaces.MultiDiscrete([2, 3], start=[1, -1]), False, {}),
        (spaces.Box(0, 255, (96, 40, 3), np.uint8), THREE, False, {"convolutions": "nature"}),
        (spaces.Box(0, 1, (2, 40, 40)), THREE, False, {"convolutions": "light"}),
    ],
)
def test_every_kind_of_space_is_preprocessed(observations, actions, masked, settings):
    def make():
        return Noise(observations, actions, masked)

    report = assert_acts_alike(untrained(make, processes=0, settings=settings), make(), 2)
    assert ("action_mask" in report["inputs"]) == masked


def test_a_run_s_policy_may_be_a_checkpoint_or_a_linear_rule():
    env = gymnasium.make("CartPole-v1", max_episode_steps=40)
    assert_acts_alike(jdrl_gui.load("example:cartpole", "CartPole-v1"), env, 1)
    assert_acts_alike(jdrl_gui.load("default", "CartPole-v1"), env, 1)


@pytest.mark.parametrize("suffix", [".csv", ".npy", ".onnx"])
@pytest.mark.parametrize(("policy", "expected"), [("optimal", [0, 1]), ("uniform", [0.5, 0.5])])
def test_a_table_is_read_back(jdrl, suffix, policy, expected):
    """It starts in a state that lacks an action."""
    Path("luck.csv").write_text(re.sub("draw,keep.*\n", "", LUCK))
    code, out, _ = jdrl("export-policy", policy, "--env", "luck.csv", "--out", f"p{suffix}")
    assert (code, "stochastic" in out) == (0, policy == "uniform")
    again = jdrl_gui.load(f"p{suffix}", "luck.csv")
    order = list(map(again.actions.index, ("keep", "bet")))
    assert_allclose([again.policy(x)[order] for x in ("draw", "choose")], [[0, 1], expected])


def test_a_table_s_observations_may_start_anywhere():
    jdrl_gui.train(Tabled, "jipe", policy="uniform", gamma=0.5, processes=0).export_policy("p.onnx")
    session = onnxruntime.InferenceSession("p.onnx")
    actions, probabilities = session.run(None, {"observation": np.array([5, 6])})
    assert (actions.tolist(), probabilities.tolist()) == ([0, 1], [[0.5, 0.5], [0, 1]])
    with pytest.raises(Exception, match="out of data bounds"):
        session.run(None, {"observation": np.array([4])})


def test_a_policy_that_counts_its_steps_has_a_memory(jdrl):
    best, state, memories = (
        jdrl_gui.load("optimal", "FrozenLake-v1", gamma=1, horizon=20),
        None,
        set(),
    )
    assert list(best.export_policy("lake.onnx")["inputs"]) == ["observation", "memory"]
    for seen, _, found, rewards in steps_of("lake.onnx", gymnasium.make("FrozenLake-v1"), 6):
        action, state = best.predict(seen, state=state, episode_start=not rewards)
        assert found["action"] == action
        memories.add((seen, int(action)))
    assert len(memories) > len(dict(memories))
    code, _, errors = jdrl("evaluate", "lake.onnx", "--env", "FrozenLake-v1")
    assert (code, "has a memory" in errors) == (2, True)


def test_the_best_cvar_bets_only_when_it_is_behind():
    Path("luck.csv").write_text(LUCK)
    jdrl_gui.load("cvar:0.4", "luck.csv", gamma=1).export_policy("luck.onnx")
    session = onnxruntime.InferenceSession("luck.onnx")
    first = {"observation": np.array([0, 0]), "memory": np.zeros((2, 1)), "reward": np.zeros(2)}
    _, memory = session.run(None, first)
    then = {"observation": np.array([1, 1]), "memory": memory, "reward": np.array([0.0, 10.0])}
    assert session.run(["action"], then)[0].tolist() == [1, 0]


def test_corrections_move_a_stochastic_policy_s_probabilities(few_episodes):
    better = with_corrections("uniform", lambda: Noise(VECTOR, THREE, True))
    assert assert_acts_alike(better, Noise(VECTOR, THREE, True))["stochastic"]
    steps = steps_of("policy.onnx", Noise(VECTOR, THREE, True))
    assert {found["probabilities"].max() for _, _, found, _ in steps} == {0.5, 1}


def test_an_improved_cvar_remembers_the_return_still_needed(few_episodes):
    better = with_corrections(
        "uniform", lambda: Noise(VECTOR, THREE), objective="cvar:0.5", gamma=0.9, likeliest=True
    )
    better.export_policy("cvar.onnx")
    actions = set()
    for seen, _, found, rewards in steps_of("cvar.onnx", Noise(VECTOR, THREE)):
        need = (2.5 - 0.9 ** np.arange(len(rewards)) @ rewards) / 0.9 ** len(rewards)
        action, features = np.zeros((1, 1), int), np.array([[*(seen - 1) / 4, need]])
        for each in better._snapshot.model.improved.corrections:
            action = each.applied(features, action, None)
        assert found["action"] == action - 1
        actions.add(action.item())
    assert len(actions) > 1


def test_a_table_stays_exact_where_its_environment_is_played_through_step():
    Path("luck.csv").write_text(LUCK)
    Path("bets.csv").write_text("state,action\ndraw,keep\nchoose,bet\n")
    kept = jdrl_gui.improve("bets.csv", "luck.csv", objective="cvar:0.4", steps=1, processes=0)
    assert not kept.export_policy("p.onnx")["distilled"]
    [actions] = onnxruntime.InferenceSession("p.onnx").run(None, {"observation": np.arange(2)})
    assert actions.tolist() == [0, 1]


@pytest.mark.parametrize(("batch", "opset"), [("batch", 13), (1, 20)])
def test_an_onnx_original_is_embedded_without_its_notes(few_episodes, batch, opset):
    weights = np.random.default_rng(0).normal(size=(4, 3)).astype(np.float32)
    node = helper.make_node("MatMul", ["x", "w"], ["action"], doc_string="/home/me/train.py")
    ports = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [batch, size])]
        for name, size in (("x", 4), ("action", 3))
    ]
    graph = helper.make_graph([node], "q", *ports, [numpy_helper.from_array(weights, "w")])
    opsets = [helper.make_opsetid("", opset)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), "own.onnx")
    better = with_corrections(Path("own.onnx").absolute(), lambda: Noise(VECTOR, THREE))
    assert_acts_alike(better, Noise(VECTOR, THREE))
    onnx.checker.check_model("policy.onnx", full_check=True)
    for private in (b"/home/me", bytes(Path.cwd())):
        assert private not in Path("policy.onnx").read_bytes()


@pytest.mark.parametrize("algorithm", ["PPO", "QRDQN"])
def test_a_zip_acts_as_stable_baselines3_does(algorithm):
    import sb3_contrib
    import stable_baselines3
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    def make():
        actions = spaces.MultiDiscrete([2, 3]) if algorithm == "PPO" else spaces.Discrete(3)
        return Noise(VECTOR, actions)

    env = VecNormalize(DummyVecEnv([make]))
    env.obs_rms.mean, env.obs_rms.var = np.arange(4.0) / 2, np.full(4, 0.3)
    kind = getattr(stable_baselines3, algorithm, None) or getattr(sb3_contrib, algorithm)
    (model := kind("MlpPolicy", env, seed=0, device="cpu")).save("agent.zip")
    np.savez("agent.normalize.npz", mean=env.obs_rms.mean, var=env.obs_rms.var)
    assert_acts_alike(jdrl_gui.load("agent.zip", make, processes=0), make(), 1)
    for seen, _, found, _ in steps_of("policy.onnx", make()):
        assert_array_equal(
            found["action"], model.predict(env.normalize_obs(seen[None]), None, None, True)[0]
        )


def test_a_rule_on_whole_numbers_becomes_a_lookup_with_a_score(few_episodes):
    better = with_corrections(base_stock, LostSales, horizon=30)
    with pytest.warns(
        UserWarning, match="a lookup over 1,681 .* the same in every .* 100% of its 360 steps"
    ):
        report = better.export_policy("better.onnx", episodes=12)
    assert (report["difference"], report["score"]) == (0, report["policy_score"])
    limited, changed = gymnasium.wrappers.TimeLimit(LostSales(), 30), 0
    for seen, _, found, _ in steps_of("better.onnx", limited):
        assert found["action"] == better.predict(seen)[0]
        changed += found["action"] != base_stock(seen)
    assert changed


class Guess(Noise):
    """It pays 1 for the action that `rule` takes."""

    def __init__(self):
        super().__init__(VECTOR, THREE)

    def look(self):
        self.seen, info = super().look()
        return self.seen, info

    def step(self, action):
        reward = float(action == rule(self.seen))
        seen, _, *rest = super().step(action)
        return seen, reward, *rest


def rule(seen):
    return int(np.sign(np.round((seen[0] - seen[1] * seen[2] / 3) / 3)))


def test_another_rule_is_distilled_and_the_file_s_own_score_is_reported(jdrl, monkeypatch):
    monkeypatch.setattr("jdrl_gui.deploying.students._UPDATES", 80)
    flags = "--env", f"{__name__}:Guess", "--processes", 0, "--episodes", 60, "--json"
    report = json.loads(jdrl("export-policy", f"{__name__}:rule", *flags, "--out", "c.onnx")[1])
    right = [found["action"] == rule(x) for x, _, found, _ in steps_of("c.onnx", Guess(), 200)]
    low, high = report["score_interval"]
    assert 8.5 < low < 10 * np.mean(right) < high < 10 == report["policy_score"]
    assert report["agreement"] == pytest.approx(report["score"] / 10)
    assert "The file is worse than the policy" in onnx.load("c.onnx").doc_string


def test_a_file_that_would_differ_is_not_written(cartpole, monkeypatch):
    monkeypatch.setattr("jdrl_gui.deploying.networks.VARIANCE_FLOOR", 1e4)
    Path("old.onnx").write_text("as it was")
    with pytest.raises(jdrl_gui.JdrlError, match="would differ from jdrl on"):
        cartpole.export_policy("old.onnx")
    assert Path("old.onnx").read_text() == "as it was"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("example:cartpole --out p.pt", "must end in .onnx"),
        ("example:cartpole --out p.csv", "has no table of its states"),
        ("example:cartpole --out p.onnx", "pip install jdrl-gui[onnx]"),
        ("uniform --env Pendulum-v1 --out p.onnx", "a list of discrete actions"),
        ("cvar:0.4 --env luck.csv --out p.npy", "remembers what has happened"),
        ("optimal --env FrozenLake-v1 --out p.csv", "--horizon unlimited"),
        ("optimal --env luck.csv --out luck.csv", "was read from"),
    ],
)
def test_what_cannot_be_exported_is_refused(jdrl, monkeypatch, flags, cause):
    monkeypatch.setattr("jdrl_gui.deploying.export.find_spec", lambda _: None)
    Path("luck.csv").write_text(LUCK)
    code, _, errors = jdrl("export-policy", *flags.split())
    assert (code, cause in " ".join(errors.split())) == (2, True)
    assert (list(Path().glob("p.*")), Path("luck.csv").read_text()) == ([], LUCK)
