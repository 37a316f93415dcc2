"""Findings as sentences, which the views, the window and the commands all use."""

import math

from jdrl_gui.analysis.deciding.advice import mean_gap
from jdrl_gui.base.numbers import number, percent
from jdrl_gui.evaluation.episodes import IN_ORDER
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import shortened

_NAME_WIDTH = 170


def finding(focus: Focus) -> str:
    """What the distribution at the cursor comes to, in one sentence that marks any assumption."""
    place, law = _place(focus), focus.law
    if focus.is_terminal:
        return f"{place}, the episode is over, so every return is 0."
    if focus.awaits_truth:
        return f"{place}, the true law is being found…"
    if focus.is_hindsight:
        return f"{place}, only hindsight about this one episode is to be had. {hindsight(focus)}"
    first, second = (shortened(name, _NAME_WIDTH) for name in focus.pair_names)
    learner = law is focus.learned and not focus.snapshot.setup.kind.iterates
    opening = f"{place}, {'the agent believes that ' if learner else ''}"
    if focus.pair[0] == focus.pair[1]:
        mean, spread = (float(each[focus.pair[0]]) for each in (law.mean, law.std))
        varies = f", with a spread of {number(spread)}" if spread >= 0 else ""
        return f"{opening}the return averages {number(mean)}{varies}."
    gap = law.gap(*focus.pair)
    wins, ties, losses = map(percent, gap.odds)
    sampled = bool(focus.truth and law is focus.truth and focus.truth.outcomes.count)
    if sampled and not focus.problem.is_certain:  # no rollout can show that a thing never happens
        assert focus.truth is not None
        odds = f"beats {second} in {wins} of {focus.truth.outcomes.count:,} rollouts"
        return f"{opening}{first} {odds}, ties in {ties} and loses in {losses}."
    odds = f"beats {second} {wins} of the time" + (
        f", {'nearly ' if gap.tolerance else ''}ties {ties}" if ties != "0%" else ""
    )
    odds += " and never loses" if losses == "0%" and law is focus.truth else f" and loses {losses}"
    if law is focus.truth and "100%" in (wins, ties, losses):
        odds = (
            "always "
            + {wins: "beats", ties: "ties with", losses: "loses to"}["100%"]
            + f" {second}"
        )
    assumed = f", if the returns are {law.assumption}" if law.assumption else ""
    return f"{opening}{first} {odds}{assumed}."


def hindsight(focus: Focus) -> str:
    """What the pair would have earned in the one episode that can be played from here."""
    earned = (
        f"{shortened(focus.actions[each], _NAME_WIDTH)} earns {number(focus.law.mean[each])}"
        for each in dict.fromkeys(focus.pair)
    )
    varies = bool(focus.truth and focus.truth.outcomes.size > 1)  # by the policy, or by later noise
    return f"In it, {' and '.join(earned)}{' on average' if varies else ''}."


def _place(focus: Focus) -> str:
    if focus.drawn_start:
        return "Over whole episodes"
    if focus.episode_index == 0:
        return "At the start"
    if focus.snapshot.simulator.space.names:
        return f"In state {shortened(focus.state_label, _NAME_WIDTH)}"
    return "Here" if focus.episode_index is None else f"At step {focus.episode_index:,}"


def progress(focus: Focus) -> str:
    """How far the run has come, by the measure that picks its best step."""
    snapshot = focus.snapshot
    if snapshot.setup.kind.samples:
        return f"Nothing is learned here: {snapshot.setup.settings.agent} samples the true law."
    after = f"After {snapshot.step:,} {snapshot.setup.kind.unit}{'s' if snapshot.step != 1 else ''}"
    if snapshot.model.exact:
        return f"{after}, the moments have converged, and are exact."
    words = {
        name: panel.title[0].lower()
        + panel.title[1:]
        + (f" ({label})" if len(panel.lines) > 1 else "")
        for panel in snapshot.curve_panels
        for name, label in panel.lines.items()
    }
    for name in filter(words.get, (*snapshot.merits, *words)):
        if values := [x for x in snapshot.curves.get(name, ()) if math.isfinite(x)]:
            began = (
                (f", from {number(values[0])} at first")
                if (len(values) > 1 and name in snapshot.merits)
                else ""
            )
            return f"{after}, the {words[name]} is {number(values[-1])}{began}."
    return f"{after}, nothing has been scored yet." if snapshot.step else "Nothing is learned yet."


def accuracy(focus: Focus) -> str:
    """The agent's word on the first action of the pair, against the truth."""
    action, samples = focus.pair[0], focus.snapshot.setup.kind.samples
    own = focus.critic if samples else focus.learned
    if focus.is_terminal or own is None or (samples and len(own.mean) != len(focus.actions)):
        return finding(focus)
    if focus.truth is None:
        return f"{_place(focus)}, the true law is being found…"
    if not focus.truth.can_score:
        hidden = focus.truth.is_hindsight
        cause = "are hindsight about one episode" if hidden else "stop before the agent's horizon"
        return f"{_place(focus)}, the agent cannot be scored, as rollouts {cause}."
    true, name = focus.truth, shortened(focus.actions[action], _NAME_WIDTH)
    if focus.snapshot.setup.kind.iterates and focus.pair[0] != focus.pair[1]:
        fitted, real = (percent(law.gap(*focus.pair).odds.losses) for law in (own, true))
        other = shortened(focus.pair_names[1], _NAME_WIDTH)
        return (
            f"{_place(focus)}, a Gaussian fit has {name} lose to {other} {fitted} of the time, "
            f"and in truth it is {real}."
        )
    said, found = (
        number(law.mean[action])
        + (f" (spread {number(law.std[action], 2)})" if law.std[action] >= 0 else "")
        for law in (own, true)
    )
    whose = f" of {name}" if len(focus.actions) > 1 else ""
    source = "the truth is" if true.has_exact_means or not true.outcomes.count else "rollouts give"
    return f"{_place(focus)}, the agent expects {said}{whose}, and {source} {found}."


def advice_scope(focus: Focus) -> str:
    if focus.snapshot.setup.problem.branches:
        return "These are whole policies."
    return "One-step advice: after this action, the policy plays on."


def contest(focus: Focus, pair: tuple[int, int] | None = None) -> str:
    """How far one policy is ahead of another, and what sharing their luck has saved, or ""."""
    if not focus.snapshot.setup.problem.branches or focus.awaits_truth or focus.is_terminal:
        return ""
    if focus.is_hindsight:
        return ""
    pair = pair or focus.pair
    found, (first, second) = mean_gap(focus.law, *pair), (focus.actions[each] for each in pair)
    low, high = map(number, found.interval)
    sure = f"95% interval {low} to {high}" if found.rollouts else "exact"
    gap = f"The mean of {first} − {second} is {number(found.gap)} ({sure})."
    if focus.drawn_start and found.rollouts and focus.snapshot.simulator.carries:
        gap += f" {IN_ORDER}"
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
