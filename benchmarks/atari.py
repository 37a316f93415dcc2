"""Speed, memory and skill on Atari. docs/results.md holds the figures.

python benchmarks/atari.py objects [--agent joint-gmm] [--seed 0] [--out RUN]   train pong-objects
python benchmarks/atari.py small [the same options]     train from a small screen
python benchmarks/atari.py example [--path example:pong]    score a checkpoint of Pong
python benchmarks/atari.py replay                           fill a pixel replay
python benchmarks/atari.py sizes [--device cuda] [--agent joint-gmm]   where a GPU starts to pay
python benchmarks/atari.py pixels [--device cuda] [--steps 200000]   race sb3-contrib's QR-DQN

The last needs `pip install .[benchmark]`. With `--processes 0`, neither side has workers.
`--threads` and `--env` apply to both.
"""

import argparse
import json
import math
import time

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

import jdrl_gui
from jdrl_gui.agents.agent import Budget
from jdrl_gui.agents.deep.agent import DeepAgent
from jdrl_gui.agents.deep.experience.collector import Collector
from jdrl_gui.agents.deep.experience.replay import Replay, frames_needed, replay_bytes
from jdrl_gui.envs.atari.simulator import PONG_TWINS
from jdrl_gui.runs.preparing import prepare

PIXELS = {"env": "ALE/Pong-v5", "agent": "joint-gmm"}


def curve(curves, name):
    measured = np.isfinite(curves.get(name, np.full(len(curves["step"]), np.nan)))
    return {int(curves["step"][row]): curves[name][row] for row in np.flatnonzero(measured)}


def objects(arguments, env="pong-objects", **env_args):
    started = time.monotonic()
    run = {"seed": arguments.seed, "out": arguments.out, "processes": arguments.processes}
    checkpoint = jdrl_gui.train(env, arguments.agent, env_args=env_args, **run)
    return {
        "wall_seconds": time.monotonic() - started,
        "training_return": curve(checkpoint.curves, "training_return"),
        "mean_of_20_games": checkpoint.evaluate(20).mean(),
    }


def small(arguments):
    return objects(arguments, "ALE/Pong-v5", screen="small")


def example(arguments):
    checkpoint = jdrl_gui.load(arguments.path)
    snapshot, scores = checkpoint._snapshot, checkpoint.evaluate(20)
    correlation = snapshot.model.laws(snapshot.episode.states[:-1]).correlation
    twins = {"/".join(checkpoint.actions[each] for each in pair): pair for pair in PONG_TWINS}
    return {
        "mean_of_20_games": scores.mean(),
        "scores": scores.tolist(),
        **{name: correlation[:, a, b].mean() for name, (a, b) in twins.items()},
    }


def replay(arguments):
    """With random play. The estimate is for frames that never repeat."""
    problem, capacity, games = prepare(PIXELS).problem, 100_000, 8
    space, process = problem.simulator.space, psutil.Process()
    collector = Collector(problem, games, 0.9, 0.0, np.random.default_rng(arguments.seed))
    before = process.memory_info().rss
    stored = Replay(capacity, games, 0.99, 3, frames_needed(space, capacity, 2))
    for _ in range(capacity // games):
        stored.add(collector.step(problem.simulator.uniform_policy, 1.0))
    return {
        "steps": len(stored),
        "distinct_frames": len(stored.frames),
        "estimated_gb": replay_bytes(space, capacity, 2) / 1e9,
        "growth_gb": (process.memory_info().rss - before) / 1e9,
        "process_gb": process.memory_info().rss / 1e9,
    }


def sizes(arguments: argparse.Namespace) -> list[dict[str, float]]:
    """Milliseconds for a step of all the episodes and its update, around the limit of `auto`."""
    shapes = [(width, 128) for width in (64, 128, 192, 256, 384, 512, 1024)]
    rows = []
    for width, batch_size in [*shapes, (64, 512), (64, 2048)]:
        settings = {"width": width, "batch_size": batch_size, "warm_up_share": 0}
        setup = prepare({"env": "gusty-cartpole", "agent": arguments.agent, "settings": settings})
        agents = {
            device: setup.new_agent(Budget(10**7, 0, device))
            for device in ("cpu", arguments.device)
        }
        head = agents["cpu"].learner.head
        size = batch_size * (2 if head.forks else 1) * sum(map(math.prod, head.shapes.values()))
        for agent in agents.values():
            while agent.learner.updates < 60:  # by when CUDA has chosen for or against a graph
                agent.advance()
        turns = [[round_milliseconds(agent) for agent in agents.values()] for _ in range(3)]
        medians = dict(zip(agents, np.median(turns, axis=0).round(2).tolist(), strict=True))
        rows.append({"width": width, "batch_size": batch_size, "millions": size / 1e6} | medians)
    return rows


def round_milliseconds(agent: DeepAgent) -> float:
    started, before = time.perf_counter(), agent.learner.updates
    while time.perf_counter() < started + 0.2:
        agent.advance_towards(agent.total_steps)
    agent.metrics()  # which waits for the device
    return 1000 * (time.perf_counter() - started) / (agent.learner.updates - before)


def pixels(arguments):
    """The same games, threads, batch size and replay ratio, with no evaluation.

    After the warm-up the two take ten turns each, of which the first is not timed.
    """
    warm_up, total = min(2000, arguments.steps // 4), arguments.steps
    request = {"steps": total, "seed": arguments.seed, "device": arguments.device}
    request |= {"env": arguments.env, "processes": arguments.processes}
    settings = {"warm_up_share": warm_up / total, "threads": arguments.threads}
    setup = prepare(PIXELS | request | {"settings": settings})
    agent, scores = setup.new_agent(Budget(total, arguments.seed, arguments.device)), {}
    peer, turns = qr_dqn(setup, warm_up, agent.device), []  # torch's threads are set for both

    def ours(end):
        while agent.step < end:
            agent.advance()
        scores[agent.step] = agent.metrics().get("training_return")

    def theirs(end):
        with threadpool_limits(arguments.threads, user_api="blas"):
            peer.learn(end - peer.num_timesteps, reset_num_timesteps=False)

    def timed(side, end):
        wall, cpu = time.monotonic(), time.process_time()
        side(end)
        return time.monotonic() - wall, time.process_time() - cpu

    for end in np.linspace(warm_up, total, 11).astype(int).tolist():
        turns.append([timed(side, end) for side in (ours, theirs)])
    assert peer.num_timesteps == agent.step
    (own, own_cpu), (other, other_cpu) = np.sum(turns[2:], axis=0)
    steps = agent.step - list(scores)[1]
    return {
        "device": agent.device,
        "steps_per_second": steps / own,
        "qr_dqn_steps_per_second": steps / other,
        "ratio": other / own,
        "ratio_by_cpu_time_without_workers": other_cpu / own_cpu,
        "training_return": scores,
    }


def qr_dqn(setup, warm_up, device):
    import gymnasium
    from sb3_contrib import QRDQN
    from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

    task, own, total = setup.simulator, setup.agent_settings, setup.settings.steps
    make, draw_count = task.maker(), task.draw_count  # the environment itself cannot go to a worker
    games = DummyVecEnv if setup.settings.processes == 0 else SubprocVecEnv

    class Game(gymnasium.Env):
        """The same emulator and preprocessing, never saved for a branch or restored."""

        action_space = gymnasium.spaces.Discrete(len(task.actions))
        observation_space = gymnasium.spaces.Box(0, 255, task.space.shape, np.uint8)

        def __init__(self):
            self.console = make()

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return np.array(self.console.reset(int(self.np_random.integers(99))).observation), {}

        def step(self, action):
            result = self.console.step(action, self.np_random.random(draw_count))
            return np.array(result.observation), result.reward, result.terminated, False, {}

    return QRDQN(
        "CnnPolicy",
        games([Game] * own.environments),
        buffer_size=min(own.replay_size, total),
        learning_starts=warm_up,
        batch_size=own.batch_size,
        train_freq=1,
        device=device,
    )


def main():
    cases = {case.__name__: case for case in (objects, small, example, replay, sizes, pixels)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=cases)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--agent", default="joint-gmm")
    parser.add_argument("--out")
    parser.add_argument("--processes", type=int)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--env", default=PIXELS["env"])
    parser.add_argument("--path", default="example:pong")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--steps", type=int, default=200_000)
    arguments = parser.parse_args()
    print(json.dumps(cases[arguments.case](arguments)))


if __name__ == "__main__":
    main()
