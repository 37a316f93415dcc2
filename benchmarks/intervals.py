"""How often an interval covers, and how often a winner is named. docs/results.md holds the figures.

python benchmarks/intervals.py [coverage] [watching]

Each case is an MDP of one step, whose table lists the two actions' joint outcomes. jdrl plays its
rollouts, and the true figures are plain sums over the table.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import stats

import jdrl_gui
from jdrl_gui.analysis.deciding.advice import advise, mean_gap
from jdrl_gui.laws.samples import SampleLaw
from jdrl_gui.laws.true import Sampled, TrueLaw

REPEATS, LEVEL = 400, 0.1
COUNTS = 10, 30, 100, 200, 1000, 4000
# More often than the window looks.
LOOKS = np.unique(np.geomspace(4, 4000, 31).round().astype(int)).tolist()
FIGURES = "mean", "sd", "percentile", "cvar", "wins", "correlation", "mean_gap", "variance_ratio"

# 5,000 equally likely outcomes. The normal pair has a correlation of about 0.5, and is symmetric.
_NOISE = stats.norm.ppf(stats.qmc.Halton(3, seed=0).random(2500))
_HALF = _NOISE[:, :1] + _NOISE[:, 1:]
NORMAL = np.vstack([_HALF, _HALF[:, ::-1]])
_LOSING = _HALF - 50 * (np.arange(len(_HALF))[:, None] % 50 == [0, 25])
RARE = (np.arange(len(NORMAL)) % 50 == 0)[:, None]
FIRST = np.array([1, 0])

COVERED = {
    "normal": NORMAL + 0.5 * FIRST,
    "lognormal losses": -np.exp(0.7 * NORMAL),
    "0, or a loss at probability 0.02": -np.column_stack([50.0 * RARE, NORMAL[:, 1] > 0]),
    "normal, and a loss at probability 0.02": NORMAL + 0.5 * FIRST - 50 * RARE * FIRST,
    "the same, with the loss shared": NORMAL + 0.5 * FIRST - 50 * RARE,
}
# Each with the measures by which its actions are equally good.
EVERY = "mean", "cvar", "winning"
WATCHED = {
    "equal, normal": (NORMAL, EVERY),
    "equal, lognormal losses": (-np.exp(0.7 * NORMAL), EVERY),
    "equal, win or lose": (1.0 * (NORMAL > -1.9), EVERY),
    "equal, each with a rare loss": (np.vstack([_LOSING, _LOSING[:, ::-1]]), EVERY),
    "equal means, one with a rare loss": (0.1 * NORMAL + FIRST - 50 * RARE * FIRST, ("mean",)),
    **{f"better by {x} SD of the gap": (NORMAL + x * 2**0.5 * FIRST, ()) for x in (2, 0.5, 0.1)},
}


def checkpoint_of(outcomes):
    rows = [
        f"start,{action},{1 / len(outcomes)!r},end,{reward!r},{noise}"
        for action, rewards in zip("ab", outcomes.T.tolist(), strict=True)
        for noise, reward in enumerate(rewards)
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "case.csv")
        path.write_text("\n".join(["state,action,probability,next_state,reward,noise", *rows]))
        return jdrl_gui.train(str(path), "monte-carlo", gamma=1)


def estimate(returns):
    """As the window and `inspect` hold it."""
    return TrueLaw(Sampled.of(SampleLaw(returns, np.zeros(len(returns), dtype=bool))))


def true_figures(outcomes):
    x, y = outcomes.T
    worst = np.sort(x)[: round(LEVEL * len(x))]
    gaps = (
        np.mean(x > y),
        np.corrcoef(x, y)[0, 1],
        np.mean(x - y),
        (x.var() + y.var()) / np.var(x - y),
    )
    return np.array([x.mean(), x.std(), worst[-1], worst.mean(), *gaps])


def intervals_of(law):
    own = (
        law.mean_interval,
        law.std_interval,
        law.quantile_interval(LEVEL),
        law.cvar_interval(LEVEL),
    )
    pair, gap = (law.wins_interval[0, 1], law.correlation_interval[0, 1]), mean_gap(law, 0, 1)
    return [*(each[0] for each in own), *pair, gap.interval, gap.gain_interval]


def coverage():
    """An interval with an infinite end covers easily, so their share is given too."""
    for case, outcomes in COVERED.items():
        checkpoint, true = checkpoint_of(outcomes), true_figures(outcomes)
        for count in COUNTS:
            played = (checkpoint.rollouts(count=count, seed=seed) for seed in range(REPEATS))
            low, high = np.array([intervals_of(estimate(each.returns)) for each in played]).T
            found = {
                "coverage": ((true + 1e-9 >= low.T) & (true - 1e-9 <= high.T)).mean(0),
                "median_width": np.median(high - low, axis=1),
                "unbounded": np.isinf(high - low).mean(1),
            }
            yield {"case": case, "rollouts": count} | {
                name: dict(zip(FIGURES, values.round(3).tolist(), strict=True))
                for name, values in found.items()
            }


def watching():
    """The headline names a winner by the advice's own tests for the mean and for winning."""
    for case, (outcomes, equal) in WATCHED.items():
        checkpoint, firsts = checkpoint_of(outcomes), np.full((REPEATS, len(EVERY)), np.inf)
        for seed, first in enumerate(firsts):
            returns = checkpoint.rollouts(count=LOOKS[-1], seed=seed).returns
            for count in LOOKS:
                named = [len(each.best) == 1 for each in advise(estimate(returns[:count]), LEVEL)]
                first[named] = np.minimum(first[named], count)
                if np.isfinite(first).all():
                    break
        wrong = np.isfinite(firsts[:, np.isin(EVERY, equal)]).any(1)
        yield {
            "case": case,
            "falsely_named": wrong.mean() if equal else None,
            "named": dict(zip(EVERY, np.isfinite(firsts).mean(0).tolist(), strict=True)),
            "median_rollouts": dict(zip(EVERY, np.median(firsts, 0).tolist(), strict=True)),
        }


if __name__ == "__main__":
    parts = {"coverage": coverage, "watching": watching}
    for part in sys.argv[1:] or parts:
        for row in parts[part]():
            print(json.dumps(row), flush=True)
