"""Findings as sentences, which the views, the window and the commands all use."""

import math

import numpy as np

from jdrl_gui.analysis.deciding.advice import has_higher_mean, mean_gap, wins_more_often
from jdrl_gui.base.numbers import number, percent
from jdrl_gui.evaluation.episodes import IN_ORDER
from jdrl_gui.laws.law import Law
from jdrl_gui.laws.wording import (
    first_rewards,
    interval_text,
    probability_text,
    telling_apart,
    with_interval,
)
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.improvement import claim, outcome_of
from jdrl_gui.plots.plot import shortened
from jdrl_gui.runs.curves import curve_panels, merits
from jdrl_gui.runs.snapshot import Snapshot

_NAME_WIDTH = 170
_MEASURES = {
    "correlation_error": "the error of the correlations",
    "mean_error": "the error of the means",
    "td_value_error": "the root mean square error of the values",
}


def finding(focus: Focus) -> str:
    """What the distribution at the cursor comes to, in one sentence that marks any assumption."""
    place, law = _place(focus), focus.law
    if focus.is_terminal:
        return f"{place}, the episode is over, so every return is 0."
    if focus.awaits_truth:
        failed = (answer := focus.answers.get(focus.returns_query)) and answer.error
        outcome = "could not be computed." if failed else "are being computed…"
        return f"{place}, the returns {outcome}"
    if focus.is_hindsight:
        return f"{place}, only hindsight about this one episode is to be had. {hindsight(focus)}"
    first, second = (shortened(name, _NAME_WIDTH) for name in focus.pair_names)
    learner = law is focus.learned and not focus.snapshot.setup.kind.iterates
    opening = f"{place}, {'the agent believes that ' if learner else ''}"
    if focus.snapshot.is_unconverged and not focus.is_rebranched:
        opening = f"Not converged. {place}, over {first_rewards(focus.snapshot.step)} only, "
    if focus.pair[0] == focus.pair[1]:
        mean, std = _moments(law, focus.pair[0])
        varies = f", with a standard deviation of {std}" if std else ""
        if std and learner and focus.snapshot.model.study:
            varies = f", with a variance of {number(law.variance[0])} (standard deviation {std})"
        played = f" over {_rollouts(focus, law.moment_samples)}" if law.has_sampled_means else ""
        return f"{opening}the return averages {mean}{played}{varies}."
    a, b = focus.pair
    if law.gap(a, b).odds.losses > law.gap(a, b).odds.wins:  # the subject wins more often
        first, second, a, b = second, first, b, a
    gap = law.gap(a, b)
    if focus.has_one_return:
        lead = f"earns {number(gap.mean)} more than" if gap.mean else "earns the same as"
        each = "policy" if focus.problem.branches else "action"
        return f"{opening}each {each} has one return, and {first} {lead} {second}."
    if gap.samples:
        return opening + _sampled_finding(focus, (a, b), (first, second))
    wins, ties, losses = map(percent, gap.odds)
    odds = f"beats {second} {wins} of the time" + (
        f", {'nearly ' if gap.tolerance else ''}ties {ties}" if ties != "0%" else ""
    )
    odds += " and never loses" if losses == "0%" and law is focus.truth else f" and loses {losses}"
    if law is focus.truth and "100%" in (wins, ties):
        odds = f"always {'beats' if wins == '100%' else 'ties with'} {second}"
    assumed = f", if the returns are {law.assumption}" if law.assumption else ""
    return f"{opening}{first} {odds}{assumed}."


def _sampled_finding(focus: Focus, pair: tuple[int, int], names: tuple[str, str]) -> str:
    """It names a winner only once a sequential test supports one."""
    law, (first, second), gap = focus.law, names, focus.law.gap(*pair)
    played = _rollouts(focus, gap.samples)
    wins, ties, losses = (probability_text(gap, each) for each in gap.odds)
    if wins_more_often(law, *pair):
        return f"{first} beats {second} in {wins} of {played} and loses in {losses}."
    for way in (1, -1):
        if has_higher_mean(law, *pair[::way]):
            lead, (better, worse) = mean_gap(law, *pair[::way]), names[::way]
            return f"{better} earns {with_interval(*lead[:2])} more than {worse} on average."
    if focus.refining:
        return f"sampling is under way: {played} cannot tell {first} from {second}."
    if gap.odds.ties > 1 - 1e-9:
        return f"{first} ties with {second} in {ties} of {played}."
    shares = f"{first} is ahead of {second} in {wins} and behind in {losses}"
    return f"{played} show no clear winner: {shares}."


def _rollouts(focus: Focus, count: int) -> str:
    return f"{count:,} rollouts{' so far' if focus.refining else ''}"


def _moments(law: Law, action: int) -> tuple[str, str]:
    """The mean and the standard deviation, or "" for that if it is unknown."""
    mean, std = float(law.mean[action]), float(law.std[action])
    if not law.has_sampled_means:
        return number(mean), number(std) if std >= 0 else ""
    own = law.marginal(action)
    return with_interval(mean, own.mean_interval), with_interval(std, own.std_interval)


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


def progress(focus: Focus, beside: Focus | None = None) -> str:
    """How far the run has come, by the measure that picks its best step.

    `beside` a compared run, it is by a measure that both have, if there is one.
    """
    snapshot, kind = focus.snapshot, focus.snapshot.setup.kind
    if found := outcome_of(snapshot):
        return claim(found)
    if snapshot.is_evaluation:
        return "Nothing is learned here: the policy is fixed, and is only evaluated."
    after = f"After {_steps(snapshot.step, kind.unit)}"
    if snapshot.model.exact:
        return f"{after}, the moments have converged, and are exact."
    if not snapshot.step:
        return "Nothing is learned yet."
    if variance := _variance(focus):
        return f"{after}, {variance}"
    if kind.iterates:
        mean, second = (_measured(snapshot, f"{x}_change") for x in ("mean", "second_moment"))
        moved = (
            f": the last one changed a mean by {number(mean[-1][1])} and a second moment by "
            f"{number(second[-1][1])}"
            if mean and second
            else ""
        )
        return f"{after}, the moments have not converged{moved}."
    names = (name for panel in curve_panels(snapshot) for name in panel.lines)
    common = [x for x in merits(snapshot) if beside and _measured(beside.snapshot, x)]
    for name in (*common, *merits(snapshot), *names):
        if measured := _measured(snapshot, name):
            (step, value), first = measured[-1], measured[0][1]
            began = (
                f", from {number(first)} at first"
                if measured[1:] and name in merits(snapshot)
                else ""
            )
            said = _greedy_return(snapshot, step) if name == "greedy_return" else number(value)
            if step == snapshot.step:
                return f"{after}, {_measure_name(snapshot, name)} is {said}{began}."
            return (
                f"At step {step:,}, when last measured, {_measure_name(snapshot, name)} was {said}."
            )
    return f"{after}, nothing has been scored yet."


def _steps(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'' if count == 1 else 's'}"


def _measured(snapshot: Snapshot, name: str) -> list[tuple[int, float]]:
    """Each step at which a learning curve has a value, with that value."""
    rows = zip(snapshot.curves.get("step", ()), snapshot.curves.get(name, ()), strict=False)
    return [(int(step), float(value)) for step, value in rows if math.isfinite(value)]


def _measure_name(snapshot: Snapshot, name: str) -> str:
    if name in _MEASURES:
        return _MEASURES[name]
    panel = next(each for each in curve_panels(snapshot) if name in each.lines)
    title = panel.title if panel.title[:2].isupper() else panel.title[0].lower() + panel.title[1:]
    return f"the {title}" + (f" ({panel.lines[name]})" if len(panel.lines) > 1 else "")


def _greedy_return(snapshot: Snapshot, step: int) -> str:
    names = "greedy_return", "greedy_return_low", "greedy_return_high", "greedy_episodes"
    mean, low, high, count = (dict(_measured(snapshot, x)).get(step, math.nan) for x in names)
    said = with_interval(mean, (low, high)) if low < high else number(mean)
    return f"{said} over {_steps(int(count), 'episode')}" if count > 0 else said


def _variance(focus: Focus) -> str:
    """What a learner of the variance makes of it, here and over all the states, or ""."""
    study, space = focus.snapshot.model.study, focus.snapshot.simulator.space
    if not (study and study.variances):
        return ""
    own, values = study.variances[0], study.variances[0].values
    seen, true = study.weights > 0, study.true_variances
    with np.errstate(over="ignore", invalid="ignore"):
        error = number(float(np.sqrt((values - true)[seen] ** 2 @ study.weights[seen])))
    if not space.names:
        return f"the variance has a root mean square error of {error} against sampled returns."
    if focus.is_terminal:
        return f"the variance has a root mean square error of {error}."
    place, state = _place(focus), int(focus.state)
    whose = f" by {own.label}" if study.variances[1:] else ""
    return (
        f"the learned variance {place[0].lower()}{place[1:]} is {number(values[state])}{whose}, "
        f"and the truth is {number(true[state])}. Over all states, the RMS error is {error}."
    )


def accuracy(focus: Focus) -> str:
    """The agent's word on the first action of the pair, against the truth."""
    action, samples = focus.pair[0], focus.snapshot.is_evaluation
    own = focus.critic if samples else focus.learned
    if focus.is_terminal or own is None or (samples and len(own.mean) != len(focus.actions)):
        return finding(focus)
    if focus.snapshot.is_unconverged:  # its own distribution is no truth to be scored against
        return finding(focus)
    if focus.truth is None:
        return f"{_place(focus)}, the returns are being computed…"
    if not focus.truth.can_score:
        hidden = focus.truth.is_hindsight
        cause = "are hindsight about one episode" if hidden else "stop before the agent's horizon"
        return f"{_place(focus)}, the agent cannot be scored, as rollouts {cause}."
    true, name = focus.truth, shortened(focus.actions[action], _NAME_WIDTH)
    if focus.snapshot.setup.kind.iterates and focus.pair[0] != focus.pair[1]:
        gaps = own.gap(*focus.pair), true.gap(*focus.pair)
        fitted, real = (probability_text(gap, gap.odds.losses) for gap in gaps)
        other = shortened(focus.pair_names[1], _NAME_WIDTH)
        return (
            f"{_place(focus)}, a Gaussian fit has {name} lose to {other} {fitted} of the time, "
            f"and {'rollouts give' if gaps[1].samples else 'in truth it is'} {real}."
        )
    moments = _moments(own, action), _moments(true, action)
    said, found = (f"{mean} with SD {std}" if std else mean for mean, std in moments)
    whose = f" of {name}" if len(focus.actions) > 1 else ""
    if focus.first_actions is not None:
        whose = f" after {name if action else 'its own action'}"
    played = _rollouts(focus, true.moment_samples)
    source = "the truth is" if true.has_exact_means else f"{played} give"
    return f"{_place(focus)}, the agent expects {said}{whose}, and {source} {found}."


def advice_scope(focus: Focus) -> str:
    if focus.snapshot.setup.problem.branches:
        return "These are whole policies."
    if (hold := focus.branches.hold) > 1:
        but = " but the played one" if focus.branches.hold_others else ""
        return f"Each action{but} is held for {hold:,} steps, and then the policy plays on."
    return "One-step advice: after this action, the policy plays on."


def contest(focus: Focus, pair: tuple[int, int] | None = None) -> str:
    """How far one policy is ahead of another, and what common random numbers have saved, or ""."""
    if not focus.snapshot.setup.problem.branches or focus.awaits_truth or focus.is_terminal:
        return ""
    if focus.is_hindsight:
        return ""
    pair = pair or focus.pair
    found, (first, second) = mean_gap(focus.law, *pair), (focus.actions[each] for each in pair)
    ends = interval_text(found.interval) or interval_text(
        found.interval, telling_apart(found.interval)
    )
    sure = f"95% interval {ends or 'of no width'}" if found.rollouts else "exact"
    gap = f"The mean of {first} − {second} is {number(found.gap)} ({sure})."
    if focus.drawn_start and found.rollouts and focus.snapshot.simulator.starts.carries:
        gap += f" {IN_ORDER}"
    return f"{gap} {variance_ratio(focus, pair)}".rstrip()


def variance_ratio(focus: Focus, pair: tuple[int, int]) -> str:
    """What the coupling does to the variance of the gap, which it may also raise."""
    if not focus.law.knows_dependence:
        return ""
    found = mean_gap(focus.law, *pair)
    if not math.isfinite(found.gain):
        count = focus.law.moment_samples
        return (
            f"The gap was the same in all {count:,} rollouts." if count else "The gap never varies."
        )
    ratio = with_interval(found.gain, found.gain_interval, number)
    if ratio == "1":
        return "Independent random numbers would give the gap the same variance."
    return (
        f"Independent random numbers would give the gap {ratio} times the variance of common ones."
    )
