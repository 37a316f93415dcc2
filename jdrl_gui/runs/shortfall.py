"""Whether an agent scores far below its own training log, as it does in the wrong environment."""

from dataclasses import replace
from pathlib import PurePath

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.numbers import number
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.evaluation.episodes import evaluate
from jdrl_gui.runs.origins import Logged, origin_of
from jdrl_gui.runs.setup import Setup

_EPISODES = 2, 8, 20
"""In each round. Most agents reach their log's score in the first."""
_FAR_OF_THE_SCORE, _FAR_OF_THE_SPAN = 0.25, 0.1


def has_a_log(setup: Setup) -> bool:
    return any(x.evaluations or x.training for x in setup.origins.values())


def check_against_log(setup: Setup) -> str:
    """Play a few episodes, once for each `Lineage`, and give its warning or ""."""
    if setup.lineage.shortfall is None:
        problem, names = setup.problem, setup.policy_names
        # On a finite environment, rivals play through the first policy's augmented states.
        policies = [] if problem.policy is None else problem.branch_policies
        played = list(zip(names, policies, strict=False))[: 1 if problem.simulator.table else None]
        alone = replace(problem, gamma=0.0, discounts=None, branches={})
        found = [_shortfall(setup, name, replace(alone, policy=x)) for name, x in played]
        for name, origin in setup.origins.items():
            if origin.evaluations and (decline := origin.evaluations.decline):
                found.append(f"{PurePath(name).name} {decline}")
        setup.lineage.shortfall = " ".join(filter(None, found))
    return setup.lineage.shortfall


def _shortfall(setup: Setup, name: str, problem: Problem) -> str:
    origin, likeliest = origin_of(name, setup.inputs), setup.settings.likeliest
    likeliest = origin.likeliest if likeliest is None else likeliest
    as_evaluated = origin.evaluations and likeliest == origin.evaluated_likeliest
    if not (log := origin.evaluations if as_evaluated else origin.training):
        return ""
    check_cancelled("Comparing the agent with its training log")
    problem, bar = problem.with_horizon("episode"), far_below(log)
    if origin.training and not log.is_of_the_model:  # a single update can cost an agent much
        bar = min(bar, far_below(origin.training))
    returns = np.zeros(0)
    for seed, count in enumerate(_EPISODES):
        found = evaluate(problem, count, seed)
        found = found._replace(returns=(returns := np.append(returns, found.returns)))
        if returns.mean() >= bar:
            return ""
        if seed and found.interval[1] < bar:
            break
    else:
        return ""
    low, high = (number(each, 3) for each in found.interval)
    sure = f" (95% interval {low} to {high})" if low != high else ""
    explored = " That log was recorded with sampled actions, so try --stochastic too."
    return (
        f"{PurePath(name).name} scores far below its training log, so this environment probably "
        f"differs from the one that it was trained on. Its mean return over {len(returns)} "
        f"episodes is {number(returns.mean(), 3)}{sure}, and {log.file} records "
        f"{number(log.means[0], 3)}.{explored if likeliest and not as_evaluated else ''}"
    )


def far_below(log: Logged) -> float:
    """A mean return that neither sampling error nor the swings of training would explain."""
    worst = min(log.means)
    return worst - max(_FAR_OF_THE_SCORE * abs(worst), _FAR_OF_THE_SPAN * log.span)
