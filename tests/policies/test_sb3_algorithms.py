"""Every algorithm, trained briefly: its actions, distributions and values are the library's."""

import copy
import pickle
from functools import cache, partial
from pathlib import Path

import cloudpickle
import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_array_equal
from sb3_contrib import ARS, QRDQN, TQC, TRPO, CrossQ, MaskablePPO, RecurrentPPO
from sb3_contrib.common.recurrent.type_aliases import RNNStates
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from threadpoolctl import threadpool_limits

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.envs.episodes import play
from jdrl_gui.policies.layers import ACTIVATIONS, Linear
from jdrl_gui.policies.outputs import as_policy
from jdrl_gui.policies.sb3_models import model_outputs
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.outside_agents import zip_outputs
from tests.fuzzing.mutations import members_of, zipped
from tests.policies.agents import Camera, Desk, Levers, set_up

assert_close = partial(assert_allclose, rtol=0, atol=1e-5)


class Buttons(Levers):
    action_space = spaces.Discrete(3)

    def action_masks(self):
        counts = getattr(self.action_space, "nvec", None)
        counts = [2] * self.action_space.n if self.action_space.dtype == np.int8 else counts
        return np.concatenate(
            [np.arange(each) != self.steps % 4 for each in ([3] if counts is None else counts)]
        )


class Knobs(Buttons):
    action_space = spaces.MultiDiscrete([2, 3])


class ManyKnobs(Buttons):
    action_space = spaces.MultiDiscrete([5, 3, 6])


class Switches(Buttons):
    action_space = spaces.MultiBinary(3)


class ManySwitches(Buttons):
    action_space = spaces.MultiBinary(7)


class Crane(Camera, Levers):
    pass


class Cockpit(Desk, Levers):
    kinds = (Levers, Camera, Desk.kinds[1])


@cache
def simulator(env):
    return set_up(env, "uniform").simulator


def briefly_trained(algorithm, env, options=None, **settings):
    """Its weights are then perturbed, so that every part of the network matters."""
    env = env() if isinstance(env, type) else env
    options, space = {"net_arch": [8, 6]} | (options or {}), env.observation_space
    kind = "MultiInput" if isinstance(space, spaces.Dict) else "Cnn" if space.shape[1:] else "Mlp"
    kind = options.pop("kind", kind) + ("Lstm" if algorithm is RecurrentPPO else "")
    if issubclass(algorithm, OffPolicyAlgorithm):
        settings |= {"buffer_size": 20, "learning_starts": 12, "batch_size": 4}
    elif algorithm is ARS:
        settings |= {"n_delta": 2}
    else:
        settings |= {"n_steps": 16} | ({} if algorithm is A2C else {"batch_size": 16})
        settings |= {"n_epochs": 1} if "PPO" in algorithm.__name__ else {}
    if kind == "Linear":
        del options["net_arch"]
    if algorithm is RecurrentPPO:
        options["lstm_hidden_size"] = 5
    model = algorithm(f"{kind}Policy", env, seed=0, policy_kwargs=options, **settings).learn(16)
    with torch.no_grad():
        for each in model.policy.parameters():
            each += torch.randn_like(each) / max(each[0].numel(), 4) ** 0.5
    model.save("agent")
    return model


def both_readings(model, env):
    return zip_outputs("agent.zip", env, Inputs()), model_outputs("model", model, env)


def episode_of(env):
    states = play(env, env.uniform_policy, 1, np.random.default_rng(0))[1].states[:-1]
    seen = env.raw.observations(states)
    if isinstance(seen[0], dict):
        return states, seen, {key: np.array([x[key] for x in seen]) for key in seen[0]}
    return states, seen, np.array(seen)


def assert_distribution(env, outputs, states, scores, theirs):
    """`theirs` is the library's distribution for the batch."""
    vectors, policy = env.vector_actions, as_policy("it", env, outputs)
    if not vectors:
        every = (torch.tensor([x] * len(states)).float().squeeze(1) for x in env.raw.action_values)
        expected = np.array([theirs.log_prob(each).exp() for each in every]).T
        assert_close(policy.probabilities(states), expected)
    elif vectors.whole:
        actions = policy.act(states, np.linspace(0.1, 0.9, len(states)))
        scores = np.where(env.masks(states), scores, -np.inf) if outputs.masked else scores
        logits = (torch.tensor(each).log_softmax(1) for each in vectors.by_choice(scores))
        own = sum(x[range(len(x)), y] for x, y in zip(logits, actions.T.astype(int), strict=True))
        assert_close(own, theirs.log_prob(torch.tensor(actions).float()))
    else:
        mean, log_std = np.split(scores, 2, 1)
        assert_close(mean, theirs.distribution.loc)
        assert_allclose(np.exp(log_std), theirs.distribution.scale, rtol=1e-5)


SDE = {"use_sde": True}
CASES = [
    *((each, Levers, {}, {}) for each in (PPO, A2C, TRPO, SAC, TD3, DDPG, TQC, ARS)),
    *((each, Buttons, {}, {}) for each in (PPO, A2C, TRPO, DQN, QRDQN, ARS, MaskablePPO)),
    *(
        (x, y, {}, {})
        for x in (PPO, MaskablePPO)
        for y in (Knobs, ManyKnobs, Switches, ManySwitches)
    ),
    (A2C, Levers, {}, SDE),
    (PPO, Levers, {"squash_output": True, "use_expln": True, "log_std_init": 0}, SDE),
    (PPO, Levers, {"full_std": False, "net_arch": {"pi": [], "vf": [4]}}, SDE),
    (SAC, Levers, {"clip_mean": 0.3, "use_expln": True, "log_std_init": 0}, SDE),
    (TQC, Levers, {"clip_mean": 0, "n_critics": 3, "n_quantiles": 4}, SDE | {"ent_coef": 0.2}),
    (SAC, Levers, {"n_critics": 1, "net_arch": {"pi": [], "qf": [5]}}, {"ent_coef": "auto_0.3"}),
    (ARS, Levers, {"kind": "Linear"}, {}),
    (ARS, Levers, {"kind": "Linear", "squash_output": True, "with_bias": True}, {}),
    (ARS, Levers, {"squash_output": False}, {}),
    (SAC, Crane, {"features_extractor_kwargs": {"features_dim": 8}}, {}),
    (TD3, Cockpit, {"share_features_extractor": True}, {}),
    (PPO, Cockpit, {"share_features_extractor": False}, {}),
]


def case_name(value):
    return getattr(value, "__name__", None) or "+".join(value)


@pytest.mark.parametrize(("algorithm", "kind", "options", "settings"), CASES, ids=case_name)
def test_actions_distributions_and_values_are_the_librarys(algorithm, kind, options, settings):
    model, env = briefly_trained(algorithm, kind, options, **settings), simulator(kind)
    states, seen, batch = episode_of(env)
    masks = {}
    if algorithm is MaskablePPO:
        own = kind()
        masks = {"action_masks": np.array([own.action_masks() for own.steps in range(len(seen))])}
    actions = model.predict(batch, deterministic=True, **masks)[0]
    tensor, theirs = model.policy.obs_to_tensor(batch)[0], model.policy.requires_grad_(False)
    for outputs in both_readings(model, env):
        policy, scores = as_policy("it", env, outputs), outputs.scores(seen)
        assert_close(policy.predict(batch, **masks)[0], actions)
        if masks and not env.vector_actions:
            assert_array_equal(policy.probabilities(states) > 0, env.masks(states))
        if hasattr(theirs, "get_distribution"):
            assert_distribution(
                env, outputs, states, scores, copy.copy(theirs.get_distribution(tensor, **masks))
            )
            assert_close(policy.critic(states).mean, theirs.predict_values(tensor))
        elif algorithm in (SAC, TQC):
            theirs.actor(tensor)
            assert_distribution(env, outputs, states, scores, copy.copy(theirs.actor.action_dist))
            fixed = settings.get("ent_coef") == 0.2
            assert_close(
                outputs.entropy_coefficient, 0.2 if fixed else model.log_ent_coef.exp().item()
            )
        elif algorithm is DQN:
            assert_close(policy.critic(states).mean, theirs.q_net(tensor))
        elif algorithm is QRDQN:
            assert_close(policy.critic(states).quantiles, theirs.quantile_net(tensor).mT)
        assert outputs.samples == (algorithm not in (DQN, QRDQN, TD3, DDPG, ARS))
        if algorithm in (SAC, TQC, TD3, DDPG):
            tried = np.random.default_rng(0).uniform([-1, 0], [3, 0.5], (len(seen), 3, 2))
            for column, found in enumerate(outputs.action_values(seen, tried).swapaxes(0, 1)):
                scaled = torch.tensor(theirs.scale_action(tried[:, column])).float()
                values = theirs.critic(tensor, scaled)
                assert_close(found, values if algorithm is TQC else torch.stack(values, 1))
        if env.vector_actions and not env.vector_actions.whole:
            assert_array_equal(np.concatenate([outputs.scores([x]) for x in seen]), scores)


@pytest.mark.parametrize(
    ("algorithm", "settings"), [(SAC, {}), (TQC, SDE), (PPO, {})], ids=case_name
)
def test_draws_and_their_entropy_follow_the_librarys_own_sampling(algorithm, settings):
    options = {"log_std_init": -1} if settings else {}
    model, env = briefly_trained(algorithm, Levers, options, **settings), simulator(Levers)
    outputs, count = zip_outputs("agent.zip", env, Inputs()), 4000
    batch, uniforms = np.float32([[0.3, -0.2, 0.1]] * count), np.random.default_rng(0).random(count)
    if settings:
        model.actor.reset_noise(count)
    theirs = model.predict(batch)[0]
    own = as_policy("it", env, outputs).predict(batch, deterministic=False)[0]
    for first, second in zip(own.T, theirs.T, strict=True):
        points = np.quantile(second, [0.1, 0.3, 0.5, 0.7, 0.9]) + 1e-6
        assert_allclose(*((x[:, None] <= points).mean(0) for x in (first, second)), atol=0.04)
    if algorithm is not PPO:
        scores = outputs.scores(list(batch))
        scaled = model.policy.scale_action(outputs.distribution.actions(scores, uniforms))
        expected = model.actor.action_dist.log_prob(torch.tensor(scaled)).detach()
        inside = np.abs(scaled).max(1) < 0.99  # where float32 keeps the draw
        found = outputs.distribution.log_probabilities(scores, uniforms)
        assert_allclose(found[inside], expected[inside], atol=1e-3)
        assert inside.mean() > 0.3


@pytest.mark.parametrize(
    ("kind", "options", "settings"),
    [
        (Buttons, {"n_lstm_layers": 2}, {}),
        (Levers, {}, {}),
        (Levers, {"shared_lstm": True, "enable_critic_lstm": False}, SDE),
        (ManyKnobs, {"enable_critic_lstm": False, "lstm_kwargs": {"bias": False}}, {}),
        (Cockpit, {"share_features_extractor": False}, {}),
    ],
    ids=case_name,
)
def test_a_recurrent_agent_is_the_librarys_along_an_episode(kind, options, settings):
    model, env = briefly_trained(RecurrentPPO, kind, options, **settings), simulator(kind)
    (states, seen, batch), theirs = episode_of(env), model.policy.requires_grad_(False)
    # The library takes a batch for one sequence, if it is given the state of one environment.
    tensor, starts = theirs.obs_to_tensor(batch)[0], torch.zeros(len(seen))
    blank = (torch.zeros(theirs.lstm_hidden_state_shape),) * 2
    values = theirs(tensor, RNNStates(blank, blank), starts, True)[1]
    for outputs in both_readings(model, env):
        policy, backwards = as_policy("it", env, outputs), states[::-1]
        assert_close(policy.critic(backwards).mean[::-1], values)
        found = copy.copy(theirs.get_distribution(tensor, blank, starts)[0])
        assert_distribution(env, outputs, states, outputs.memory.scores(states), found)
        own = other = None
        for step in range(4):
            flags = np.array([step == 2, *[False] * (len(seen) - 1)])
            actions, own = policy.predict(batch, own, flags)
            expected, other = model.predict(batch, other, flags, deterministic=True)
            assert_close(actions, expected)
            assert_close(own, other)


def test_branches_of_a_recurrent_agent_carry_its_memory_on_a_shipped_environment():
    model = briefly_trained(RecurrentPPO, env := gymnasium.make("CartPole-v1"), {"net_arch": []})
    for each in model.policy.parameters():
        each.data *= 0
    # Its cells count the steps, and it pushes right once they have reached about 1.
    model.policy.lstm_actor.bias_ih_l0.data = torch.tensor([9, 9, 0.3, 9]).repeat_interleave(5)
    model.policy.action_net.weight.data[1, 0], model.policy.action_net.bias.data[0] = 1, 0.76
    model.save("agent")
    jdrl_gui.train("CartPole-v1", "monte-carlo", policy="agent.zip", likeliest=True, out="run")
    checkpoint = jdrl_gui.load("run")
    seed = checkpoint._snapshot.episode.states[0, 0].trajectory.seed

    def returned(forced, forgets=False):
        (seen, _), state, rewards, ended = env.reset(seed=seed), None, [], False
        while not ended:
            state = None if forgets and len(rewards) >= 3 else state
            action, state = model.predict(seen, state, deterministic=True)
            seen, reward, ended, *_ = env.step(forced if len(rewards) == 3 else int(action))
            rewards.append(reward)
        return np.dot(rewards[3:], 0.99 ** np.arange(len(rewards) - 3))

    assert_allclose(checkpoint.rollouts("@3", 2).mean, [returned(0), returned(1)])
    assert [returned(0), returned(1)] != [returned(0, True), returned(1, True)]


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activation_is_torchs(name):
    inputs = np.float32([[-200, -30, *np.linspace(-7, 7, 57), 30, 200]])
    found = ACTIVATIONS[name](inputs)
    assert_allclose(found, getattr(torch.nn, name)()(torch.tensor(inputs)), 1e-6, 1e-6)
    assert found.dtype == np.float32


@pytest.mark.parametrize("shape", [(3, 11), (256, 256), (1, 257), (1301, 401)])
def test_a_layer_gives_the_same_bits_in_any_batch_and_with_any_threads(shape):
    rng = np.random.default_rng(0)
    weight, rows = np.float32(rng.normal(size=shape)), np.float32(rng.normal(size=(37, shape[1])))
    layer = Linear(weight, weight[:, 0])
    with threadpool_limits(1):
        alone = np.concatenate([layer(each[None].copy()) for each in rows])
    with threadpool_limits(3):
        assert_array_equal(layer(rows), alone)
        assert_array_equal(layer(rows[::-3]), alone[::-3])
    assert_allclose(alone, rows.astype(float) @ weight.T + weight[:, 0], atol=1e-3)


@pytest.mark.parametrize("algorithm", [SAC, RecurrentPPO])
def test_a_policy_pickles_for_the_workers(algorithm):
    briefly_trained(algorithm, Levers)
    env = simulator(Levers)
    policy, states = (
        as_policy("it", env, zip_outputs("agent.zip", env, Inputs())),
        episode_of(env)[0],
    )
    received, uniforms = pickle.loads(cloudpickle.dumps(policy.for_playing())), np.full(12, 0.3)
    assert_array_equal(received.act(states, uniforms), policy.act(states, uniforms))


@pytest.mark.parametrize("algorithm", [SAC, PPO, RecurrentPPO])
def test_values_for_scaled_rewards_are_given_in_the_environments_units(algorithm):
    normaliser = VecNormalize(DummyVecEnv([Levers]))
    model, env = briefly_trained(algorithm, normaliser), simulator(Levers)
    normaliser.save("vecnormalize.pkl")
    states, seen, batch = episode_of(env)
    tensor = torch.tensor(normaliser.normalize_obs(batch[:1]))
    theirs, unscaled = model.policy.requires_grad_(False), normaliser.unnormalize_reward
    assert unscaled(1) > 2
    for outputs in both_readings(model, env):
        if algorithm is SAC:
            found = outputs.action_values(seen[:1], np.array([[[1, 0.25]]]))
            expected = torch.stack(theirs.critic(tensor, torch.zeros(1, 2)))
            assert_close(outputs.entropy_coefficient, unscaled(model.log_ent_coef.exp().item()))
        else:
            memory = ((torch.zeros(1, 1, 5),) * 2, torch.zeros(1))
            found = outputs.values(env, states[:1])
            expected = theirs.predict_values(tensor, *(() if algorithm is PPO else memory))
        assert_allclose(found.ravel(), unscaled(expected.numpy()).ravel(), 1e-5, 1e-5)
    normaliser.clip_reward = 0.1
    normaliser.save("vecnormalize.pkl")
    for outputs in both_readings(model, env):
        assert not outputs.has_values
        assert "VecNormalize clipped" in outputs.left_out


def test_the_reward_scale_of_a_later_step_is_not_used():
    normaliser = VecNormalize(DummyVecEnv([Levers]))
    briefly_trained(A2C, normaliser).learn(16, reset_num_timesteps=False)
    normaliser.save("vecnormalize.pkl")
    assert "is not known" in zip_outputs("agent.zip", simulator(Levers), Inputs()).left_out


def test_old_layouts_of_the_weights_and_of_their_file():
    """Shared layers, layers of gSDE's own, and torch's format before its zips."""
    model, env = briefly_trained(A2C, Levers, {"net_arch": [6, 6]}, **SDE), simulator(Levers)
    state, (_, seen, batch) = model.policy.state_dict(), episode_of(env)
    for part in ("weight", "bias"):
        first = state[f"mlp_extractor.policy_net.0.{part}"]
        state[f"mlp_extractor.value_net.0.{part}"].copy_(first)
    theirs = model.policy.requires_grad_(False)
    mean = theirs.get_distribution(torch.tensor(batch)).distribution.loc
    values, noise = theirs.predict_values(torch.tensor(batch)), torch.nn.Linear(3, 6)
    state = dict(state) | noise.state_dict(prefix="sde_features_extractor.0.")
    for part in ("weight", "bias"):
        state[f"mlp_extractor.shared_net.0.{part}"] = state[f"mlp_extractor.policy_net.0.{part}"]
        for net in ("mlp_extractor.policy_net", "mlp_extractor.value_net"):
            state[f"{net}.0.{part}"] = state.pop(f"{net}.2.{part}")
    torch.save(state, "old.pth", _use_new_zipfile_serialization=False)
    members = members_of(Path("agent.zip").read_bytes())
    Path("agent.zip").write_bytes(zipped(members | {"policy.pth": Path("old.pth").read_bytes()}))
    outputs = zip_outputs("agent.zip", env, Inputs())
    latent = noise(torch.tensor(batch)).tanh().detach()
    std = theirs.action_dist.proba_distribution(mean, theirs.log_std, latent).distribution.scale
    assert_close(outputs.scores(seen), torch.cat([mean, std.log()], 1))
    assert_close(outputs.quantiles(seen)[:, 0], values)


@pytest.mark.parametrize(("version", "heeded"), [("1.2.0", True), ("1.3.0", False)])
def test_an_empty_sde_net_arch_meant_noise_from_the_features(version, heeded):
    model, env = briefly_trained(A2C, Levers, {"net_arch": [3]}, **SDE), simulator(Levers)
    members, (_, seen, batch) = members_of(Path("agent.zip").read_bytes()), episode_of(env)
    data = members["data"].replace(b'"net_arch"', b'"sde_net_arch": [], "net_arch"')
    changes = {"data": data, "_stable_baselines3_version": version}
    Path("agent.zip").write_bytes(zipped(members | changes))
    theirs, features = model.policy.requires_grad_(False), torch.tensor(batch)
    source = features if heeded else theirs.mlp_extractor.forward_actor(features)
    found = theirs.action_dist.proba_distribution(torch.zeros(2), theirs.log_std, source)
    scores = zip_outputs("agent.zip", env, Inputs()).scores(seen)
    assert_close(scores[:, 2:], found.distribution.scale.log())


def test_crossq_is_refused_by_name_and_works_as_a_live_model():
    model, env = briefly_trained(CrossQ, Levers), simulator(Levers)
    with pytest.raises(JdrlError, match=r"it is a CrossQ.*module:model"):
        zip_outputs("agent.zip", env, Inputs())
    batch = episode_of(env)[2]
    policy = as_policy("it", env, model_outputs("it", model, env))
    assert_close(policy.predict(batch)[0], model.predict(batch, deterministic=True)[0])


def test_other_bounds_of_the_actions_are_refused():
    class Rescaled(Levers):
        action_space = spaces.Box(-1, 1, (2,))

    briefly_trained(TD3, Rescaled)
    with pytest.raises(JdrlError, match=r"its actions are Box\(-1, 1.*environment's Box\(-1, 3"):
        zip_outputs("agent.zip", simulator(Levers), Inputs())
