"""What `jdrl improve` finds, scored exactly where possible. docs/results.md has the figures.

python benchmarks/improve.py sales [--lead-time 3] [--seeds 5]   the lost-sales problem
python benchmarks/improve.py peers [--only ppo]    it, unpaired, PPO and DQN, on as many steps
python benchmarks/improve.py ventures              CVaR, from the uniform policy
python benchmarks/improve.py optimal [--seeds 40]  claims about a policy that cannot be improved
python benchmarks/improve.py lander --zoo FOLDER   a trained lander, on 500 fresh episodes
"""

import argparse
import itertools
import json
import sys
import time
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import ventures as bets
from scipy import stats

import jdrl_gui

sys.path.insert(0, str(Path(__file__).parents[1]))
from examples.lost_sales import CAPACITY, MAX_ORDER, LostSales, base_stock

PROBLEMS = {2: (4.0, 16), 3: (9.0, 23)}
"""By the lead time: the penalty, and the best base-stock level."""


class Inventory:
    """The problem as a table, for costs per day by relative value iteration."""

    def __init__(self, lead_time):
        self.env_args = {"lead_time": lead_time, "penalty": PROBLEMS[lead_time][0]}
        self.rule = partial(base_stock, level=PROBLEMS[lead_time][1])
        sizes = CAPACITY + 1, *[MAX_ORDER + 1] * (lead_time - 1)
        self.states = np.array(list(itertools.product(*map(range, sizes))))
        demand = np.arange(CAPACITY + 20)
        self.chances = stats.poisson.pmf(demand, 5.0)
        surplus = self.states[:, :1] - demand
        left, lost = surplus.clip(0), (-surplus).clip(0)
        self.costs = (left + self.env_args["penalty"] * lost) @ self.chances
        stock = np.minimum(self.states[:, 1:2] + left, CAPACITY)
        waiting = [each[:, None] for each in self.states[:, 2:].T]
        self.following = np.ravel_multi_index((stock, *waiting, 0), sizes)  # before the order

    def cost(self, orders=None):
        """Of the policy that gives these orders in `states`, or of the best policy."""
        choices = (
            np.arange(MAX_ORDER + 1)[:, None, None] if orders is None else orders[None, :, None]
        )
        following, values = self.following + choices, np.zeros(len(self.states))
        start = (self.states == 5).all(1).argmax()
        for _ in range(500):
            backed_up = self.costs + (values[following] @ self.chances).min(0)
            cost, values = (backed_up - values)[start], (values + backed_up) / 2
        return float(cost)

    def excess(self, model, best):
        """In percent."""
        orders = model.predict(self.states.astype(np.float32), deterministic=True)[0]
        return round(100 * (self.cost(orders) / best - 1), 3)


def timed(work):
    """The result, and the seconds by the clock and of this process's CPU time."""
    started = np.array([time.monotonic(), time.process_time()])
    return work(), np.round([time.monotonic(), time.process_time()] - started).tolist()


def sales(arguments):
    problem = Inventory(arguments.lead_time)
    yield {"optimal_cost": (best := problem.cost())}
    for seed in range(arguments.first, arguments.first + arguments.seeds):
        run = {"env_args": problem.env_args, "seed": seed, "steps": arguments.steps}
        run["processes"] = arguments.processes
        found, seconds = timed(partial(jdrl_gui.improve, problem.rule, LostSales, **run))
        excess = problem.excess(found, best)
        yield {"seed": seed, "excess_percent": excess, "seconds": seconds} | {
            name: found.improvement[name] for name in ("gain", "gain_interval", "variance_ratio")
        }


class Counted(LostSales):
    steps = 0

    def step(self, order):
        Counted.steps += 1
        return super().step(order)


def peers(arguments):
    """Every call of step() counts, in replays and checks too. --steps is then the peers' budget."""
    from stable_baselines3 import DQN, PPO
    from stable_baselines3.common.env_util import make_vec_env

    problem, seed = Inventory(2), arguments.first
    best = problem.cost()

    def ours(paired):
        settings = {"common_random_numbers": paired}
        return jdrl_gui.improve(
            base_stock, Counted, seed=seed, steps=arguments.steps, processes=0, settings=settings
        )

    def library(algorithm, **options):
        def make():
            scaled = gymnasium.wrappers.TransformReward(Counted(), lambda reward: reward / 10)
            return gymnasium.wrappers.TimeLimit(scaled, 1000)

        games = make_vec_env(make, 16, seed=seed)
        return algorithm("MlpPolicy", games, seed=seed, device="cpu", **options).learn(
            arguments.steps
        )

    def falling(rate):
        return lambda left: rate * left

    ways = {
        "paired": partial(ours, True),
        "independent": partial(ours, False),
        "ppo": partial(
            library,
            PPO,
            gamma=0.95,
            n_steps=256,
            batch_size=512,
            n_epochs=4,
            learning_rate=falling(1e-3),
        ),
        "dqn": partial(
            library,
            DQN,
            gamma=0.95,
            batch_size=256,
            target_update_interval=16_000,
            learning_rate=falling(1e-3),
        ),
    }
    for name in [arguments.only] if arguments.only else ways:
        Counted.steps = 0
        model, seconds = timed(ways[name])
        excess = problem.excess(model, best)
        yield {"way": name, "steps": Counted.steps, "excess_percent": excess, "seconds": seconds}


def ventures(arguments):
    yield {"best": bets.best_cvar(5, 0.5)}
    run = {"objective": "cvar:0.5", "seed": arguments.first, "steps": arguments.steps}
    run["processes"] = arguments.processes
    found, seconds = timed(partial(jdrl_gui.improve, "uniform", bets.Ventures, **run))
    improved = found._snapshot.model.improved

    def probabilities(number, earned):
        state, actions = improved.env.raw.states([number]), np.arange(3)[None]
        features = improved.features.of(state, np.array([improved.target - earned]))
        for each in improved.corrections:
            actions = each.applied(features, actions, None)
        return np.bincount(actions[0], minlength=3) / 3

    exact = bets.cvar_of(bets.exact_returns(5, probabilities), 0.5)
    yield {"exact_cvar": exact, "seconds": seconds} | found.improvement


def optimal(arguments):
    """On the slippery lake, where many actions are nearly or just as good as the best."""
    policy = jdrl_gui.train("FrozenLake-v1", "jipe", policy="optimal", gamma=0.99)
    run = {"gamma": 0.99, "horizon": "unlimited", "steps": arguments.steps or 300_000}
    found = [
        jdrl_gui.improve(policy, seed=seed, **run).improvement for seed in range(arguments.seeds)
    ]
    yield {
        "seeds": len(found),
        "with_an_accepted_round": sum(bool(each["accepted_rounds"]) for each in found),
        "claims": sum(each["improved"] for each in found),
    }


def lander(arguments):
    """Scored by a plain loop. A crash is an episode whose last reward is −100."""
    original = jdrl_gui.load(arguments.zoo)
    work = partial(
        jdrl_gui.improve,
        original,
        steps=arguments.steps,
        out=arguments.out,
        processes=arguments.processes,
    )
    found, seconds = timed(work)
    yield {"seconds": seconds} | found.improvement
    env, scores = gymnasium.make("LunarLander-v3"), {}
    for name, model in (("original", original), ("improved", found)):
        scores[name], crashes = np.zeros(500), 0
        for episode in range(500):
            seen, over = env.reset(seed=7_000_000 + episode)[0], False
            while not over:
                seen, reward, terminated, truncated, _ = env.step(int(model.predict(seen)[0]))
                scores[name][episode], over = (
                    scores[name][episode] + reward,
                    terminated or truncated,
                )
            crashes += reward == -100
        yield {"policy": name, "mean_return": scores[name].mean(), "crashes": int(crashes)}
    gaps = scores["improved"] - scores["original"]
    yield {"gain": gaps.mean(), "standard_error": stats.sem(gaps)}


if __name__ == "__main__":
    cases = {each.__name__: each for each in (sales, peers, ventures, optimal, lander)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=cases)
    parser.add_argument("--lead-time", type=int, choices=PROBLEMS, default=2)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--first", type=int, default=0, help="The first seed.")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--only", choices=["paired", "independent", "ppo", "dqn"])
    parser.add_argument("--processes", type=int)
    parser.add_argument("--zoo")
    parser.add_argument("--out")
    given = parser.parse_args()
    for line in cases[given.case](given):
        print(json.dumps(line), flush=True)
