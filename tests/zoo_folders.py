"""Folders as RL Zoo writes them, with briefly trained agents."""

from collections import OrderedDict
from pathlib import Path

import gymnasium
import numpy as np
import torch
import yaml
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

ROLLOUT = 32


def vectorised(make, normalize=False, frames=1):
    """In the Zoo's order."""
    env = DummyVecEnv([make])
    env = VecNormalize(env) if normalize else env
    return VecFrameStack(env, frames) if frames > 1 else env


def trained(env, rollouts=1, callback=None):
    """Its steps are large, so that each rollout changes what it does."""
    sizes = {"n_steps": ROLLOUT, "batch_size": ROLLOUT, "n_epochs": 2, "learning_rate": 0.05}
    model = PPO("MlpPolicy", env, gamma=0.9, seed=0, policy_kwargs={"net_arch": [8]}, **sizes)
    with torch.no_grad():
        model.policy.action_net.weight.mul_(50)
    return model.learn(rollouts * ROLLOUT, callback)


def write_settings(folder, env_id, config=(), **arguments):
    (inner := Path(folder, env_id)).mkdir(parents=True, exist_ok=True)
    arguments = {"algo": "ppo", "env": env_id, "env_kwargs": None, "gym_packages": []} | arguments
    (inner / "args.yml").write_text(yaml.dump(OrderedDict(arguments)))
    (inner / "config.yml").write_text(yaml.dump(OrderedDict(policy="MlpPolicy", **dict(config))))
    return inner


def zoo_folder(env_id="CartPole-v1", config=(), make=None, rollouts=1, folder="logs", **arguments):
    """The model, whose environment is left as the Zoo has it for playing.

    With several `rollouts`, a checkpoint is saved during each, with its statistics.
    """
    inner, config = write_settings(folder, env_id, config, **arguments), dict(config)
    make = make or (lambda: gymnasium.make(env_id))
    env = vectorised(make, config.get("normalize"), config.get("frame_stack", 1))
    saving = CheckpointCallback(ROLLOUT - 1, str(folder), save_vecnormalize=True)
    model = trained(env, rollouts, saving if rollouts > 1 else None)
    model.save(Path(folder, f"{env_id}.zip"))
    if statistics := model.get_vec_normalize_env():
        statistics.save(inner / "vecnormalize.pkl")
        statistics.training = statistics.norm_reward = False
    return model


def write_evaluations(*means, last_step=ROLLOUT, folder="logs"):
    """Evenly spaced, up to `last_step`."""
    steps = np.linspace(0, last_step, len(means) + 1)[1:].astype(int)
    results = np.array(means, float)[:, None] + [-1, 0, 1]
    np.savez(Path(folder, "evaluations.npz"), timesteps=steps, results=results)


def library_returns(model, seeds):
    """Of deterministic episodes, played by Stable-Baselines3 alone."""
    env, returns = model.get_env(), []
    for seed in seeds:
        env.seed(seed)
        seen, ended, total = env.reset(), [False], 0.0
        while not ended[0]:
            seen, reward, ended, _ = env.step(model.predict(seen, deterministic=True)[0])
            total += float(reward[0])
        returns.append(total)
    return returns
