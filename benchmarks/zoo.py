"""Plays each RL Zoo folder with jdrl and with Stable-Baselines3. docs/results.md holds the figures.

python benchmarks/zoo.py ZOO_PATH [--episodes N]

ZOO_PATH holds folders such as sac/Hopper-v3_1, as DLR-RM/rl-trained-agents does. The library's side
unpickles their files, so give only folders that you trust. It needs `pip install .[benchmark]`.
"""

import argparse
import json
import pickle
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import sb3_contrib
import stable_baselines3
import torch
import yaml
from sb3_contrib.common.wrappers import TimeFeatureWrapper
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import jdrl_gui
from jdrl_gui.analysis.evaluation import evaluation_of

TOLERANCE = 1e-4


class OldPickle(pickle.Unpickler):
    """The statistics were saved with Gym's spaces and generators, which are not needed."""

    class Ignored:
        def __init__(self, *_):
            pass

        def __setstate__(self, _):
            pass

    def find_class(self, module, name):
        unneeded = module.startswith(("gym.", "numpy.random"))
        return self.Ignored if unneeded else super().find_class(module, name)


def library(folder, env_id):
    """The model, and its environment as the Zoo builds it. Only today's id is taken from jdrl."""
    [settings] = (each.parent for each in folder.glob("*/args.yml"))
    config, given = (
        yaml.unsafe_load((settings / x).read_text()) for x in ("config.yml", "args.yml")
    )
    forces = {"use_contact_forces": True} if given["env"] == "Ant-v3" else {}
    made = gymnasium.make(env_id, **(given["env_kwargs"] or {}), **forces)
    if wrapper := config.get("env_wrapper"):
        assert str(wrapper).strip("[]'").endswith(".TimeFeatureWrapper"), wrapper
        made = TimeFeatureWrapper(made)
    env = DummyVecEnv([lambda: made])
    if config.get("normalize"):
        with (settings / "vecnormalize.pkl").open("rb") as file:
            saved = vars(OldPickle(file).load())
        kept = {name: saved[name] for name in ("norm_obs", "clip_obs", "epsilon")}
        env = VecNormalize(env, training=False, norm_reward=False, **kept)
        env.obs_rms = saved["obs_rms"]
    assert not config.get("frame_stack"), "the tests compare stacked frames"
    name = {"ppo_lstm": "RecurrentPPO"}.get(given["algo"], given["algo"].upper())
    algorithm = getattr(stable_baselines3, name, None) or getattr(sb3_contrib, name)
    replaced = {"observation_space": env.observation_space, "action_space": env.action_space}
    replaced |= {"learning_rate": 0.0, "lr_schedule": lambda _: 0.0, "clip_range": 0.0}
    replaced |= {"buffer_size": 1, "train_freq": 1}
    return algorithm.load(settings.with_name(f"{settings.name}.zip"), custom_objects=replaced), env


def episode(model, env, seed):
    """The library's own: its observations before any normalising, its actions and its return."""
    env.seed(seed)
    seen, memory, ended, raw, actions, total = env.reset(), None, [False], [], [], 0.0
    while not ended[0]:
        action, memory = model.predict(seen, memory, deterministic=True)
        raw.append(env.get_original_obs()[0] if isinstance(env, VecNormalize) else seen[0])
        actions.append(action[0])
        seen, reward, ended, _ = env.step(action)
        total += float(reward[0])
    return raw, np.array(actions), total


def answers(agent, observations):
    actions, memory = [], None
    for each in observations:
        action, memory = agent.predict(each, state=memory, deterministic=True)
        actions.append(action)
    return np.array(actions)


def compared(folder, episodes):
    """Each is asked about an episode of the other's, as rounding soon makes their own differ."""
    checkpoint = jdrl_gui.load(folder, likeliest=True, processes=0)
    snapshot = checkpoint._snapshot
    model, env = library(folder, snapshot.setup.settings.env.removeprefix("gymnasium:"))
    raw, theirs, _ = episode(model, env, 0)
    own, seen = (
        snapshot.episode.actions,
        snapshot.simulator.raw.observations(snapshot.episode.states[:-1]),
    )
    seen = map(env.normalize_obs, seen) if isinstance(env, VecNormalize) else seen
    differences = answers(checkpoint, raw) - theirs, answers(model, seen) - own
    found = evaluation_of(snapshot, episodes)
    returns = np.array([episode(model, env, seed)[2] for seed in found.seeds])
    error = float(max(np.abs(each).max() for each in differences))
    return {
        "env": snapshot.setup.settings.env,
        "steps_compared": len(own) + len(theirs),
        "largest_action_difference": error,
        "same_actions": error <= TOLERANCE,
        "jdrl": found.returns.mean(),
        "stable_baselines3": returns.mean(),
        "standard_errors": [x.std(ddof=1) / episodes**0.5 for x in (found.returns, returns)],
        "largest_return_difference": np.abs(returns - found.returns).max(),
        "warning": snapshot.setup.lineage.shortfall,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zoo", type=Path, metavar="ZOO_PATH")
    parser.add_argument("--episodes", type=int, default=20)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    folders = sorted(each.parents[1] for each in arguments.zoo.glob("**/args.yml"))
    passed = []
    for folder in folders:
        figures = compared(folder, arguments.episodes)
        passed.append(figures["same_actions"])
        print(json.dumps({"folder": "/".join(folder.parts[-2:])} | figures), flush=True)
    raise SystemExit(0 if passed and all(passed) else 1)


if __name__ == "__main__":
    main()
