"""Findings as sentences, which the views, the window and the commands all use."""

import math

from jdrl_gui.analysis.deciding.advice import mean_gap
from jdrl_gui.base.numbers import number
from jdrl_gui.plots.focus import Focus


def advice_scope(focus: Focus) -> str:
    if focus.snapshot.setup.problem.contenders:
        return "These are whole policies."
    return "One-step advice: after this action, the policy plays on."


def contest(focus: Focus, pair: tuple[int, int] | None = None) -> str:
    """How far one policy is ahead of another, and what sharing their luck has saved, or ""."""
    if not focus.snapshot.setup.problem.contenders or focus.awaits_truth or focus.is_terminal:
        return ""
    pair = pair or focus.pair
    found, (first, second) = mean_gap(focus.law, *pair), (focus.actions[each] for each in pair)
    low, high = map(number, found.interval)
    sure = f"95% interval {low} to {high}" if found.rollouts else "exact"
    gap = f"The mean of {first} − {second} is {number(found.gap)} ({sure})."
    if not math.isfinite(found.gain):
        return (
            f"{gap} The gap was the same in every episode."
            if found.rollouts
            else f"{gap} The gap never varies."
        )
    if found.rollouts:
        return (
            f"{gap} These {found.rollouts:,} shared episodes are as precise as "
            f"{found.independent_count:,.0f} independent ones of each."
        )
    return (
        f"{gap} One shared episode is as precise as {number(found.gain)} independent ones of each."
    )
