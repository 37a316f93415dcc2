"""Findings as sentences, which the views, the window and the commands all use."""

import math

import numpy as np

from jdrl_gui.analysis.deciding.advice import has_higher_mean, mean_gap, wins_more_often
from jdrl_gui.base.numbers import number, percent
from jdrl_gui.evaluation.episodes import IN_ORDER
from jdrl_gui.laws.law import ZERO_STD, Law
from jdrl_gui.laws.wording import (
    Format,
    first_rewards,
    interval_text,
    probability_text,
    telling_apart,
    with_interval,
)
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.improvement import claim, outcome_of
from jdrl_gui.plots.labels import for_earlier_policy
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
    """The result at the cursor, from the best source at hand, which it names."""
    place, law = _place(focus), focus.best_law
    if focus.is_terminal:
        return f"{place}, the episode is over, so every return is 0."
    if focus.awaits_truth and law is focus.learned:
        failed = (answer := focus.answers.get(focus.returns_query)) and answer.error
        outcome = "could not be computed." if failed else "are being computed…"
        return f"{place}, the returns {outcome}"
    if law.is_hindsight:
        return f"{place}, rollouts give only hindsight about this one episode. {hindsight(focus)}"
    said, is_sampled = _claim(focus, law)
    if focus.snapshot.is_unconverged and not focus.is_rebranched:
        return f"Not converged. {place}, over {first_rewards(focus.snapshot.step)} only, {said}."
    if law is focus.learned and not focus.snapshot.model.exact:
        return f"{place}, the agent estimates that {said}. This is learned, and may be wrong."
    said = f"{place}, {said}{for_earlier_policy(focus, law)}."
    if focus.truth and focus.truth.is_unchecked:
        return f"{said} This is from the environment's table, which could not be checked."
    return said if is_sampled else f"{said} This is exact."


def _claim(focus: Focus, law: Law) -> tuple[str, bool]:
    """A clause about the pair, and whether it rests on rollouts, which it then counts.

    A learned shape or a Gaussian fit can be far off where its means are right, so it gives no odds.
    """
    a, b = focus.pair
    if a == b:
        mean, std = _moments(law, a)
        varies = f", with a standard deviation of {std}" if std else ""
        if std and focus.snapshot.model.study and not law.has_sampled_means:
            varies = f", with a variance of {number(law.variance[0])} (standard deviation {std})"
        played = f" over {_rollouts(focus, law)}" if law.has_sampled_means else ""
        return f"the return averages {mean}{played}{varies}", law.has_sampled_means
    if law is focus.learned:
        return f"{_lead(focus, law)} on average", False
    gap = law.gap(a, b)
    if law is focus.truth and focus.truth.is_certain:
        return f"nothing is random, and {_lead(focus, law)}", False
    pair = (b, a) if gap.odds.losses > gap.odds.wins else (a, b)  # the subject wins more often
    if gap.samples:
        return _sampled_claim(focus, law, pair)
    (first, second), (wins, ties, losses) = _names(focus, pair), map(percent, law.gap(*pair).odds)
    if "100%" in (wins, ties):
        return f"{first} always {'beats' if wins == '100%' else 'ties with'} {second}", False
    tied = "" if ties == "0%" else f", ties {ties}"
    lost = "never loses" if losses == "0%" else f"loses {losses}"
    return f"{first} beats {second} {wins} of the time{tied} and {lost}", False


def _lead(focus: Focus, law: Law) -> str:
    """Which of the pair has the higher mean, and by how much."""
    a, b = sorted(focus.pair, key=lambda each: -law.mean[each])
    (better, worse), lead = _names(focus, (a, b)), float(law.mean[a] - law.mean[b])
    if lead <= ZERO_STD * abs(law.mean[a]):
        return f"{better} earns the same as {worse}"
    return f"{better} earns {number(lead)} more than {worse}"


def _sampled_claim(focus: Focus, law: Law, pair: tuple[int, int]) -> tuple[str, bool]:
    """It names a winner only once a sequential test supports one."""
    (first, second), gap, played = _names(focus, pair), law.gap(*pair), _rollouts(focus, law)
    wins, ties, losses = (probability_text(gap, each) for each in gap.odds)
    if wins_more_often(law, *pair):
        return f"{first} beats {second} in {wins} of {played} and loses in {losses}", True
    for a, b in (pair, pair[::-1]):
        if has_higher_mean(law, a, b):
            if not law.has_sampled_means:
                return f"{_lead(focus, law)} on average", False
            lead, (better, worse) = with_interval(*mean_gap(law, a, b)[:2]), _names(focus, (a, b))
            return f"{better} earns {lead} more than {worse} on average, over {played}", True
    if _is_sampling(focus, law):
        return f"{played} cannot tell {first} from {second}", True
    if gap.odds.ties > 1 - 1e-9:
        return f"{first} ties with {second} in {ties} of {played}", True
    shares = f"{first} beats {second} in {wins} and loses in {losses}"
    return f"{played} are too few to name a winner: {shares}", True


def _names(focus: Focus, pair: tuple[int, int]) -> tuple[str, str]:
    first, second = (shortened(focus.actions[each], _NAME_WIDTH) for each in pair)
    return first, second


def _is_sampling(focus: Focus, law: Law) -> bool:
    return focus.refining if law is focus.truth else law.moment_samples < (focus.rollouts or 0)


def _rollouts(focus: Focus, law: Law) -> str:
    count = law.marginal(focus.pair[0]).samples
    return f"{count:,} Monte Carlo rollouts{' so far' if _is_sampling(focus, law) else ''}"


def _moments(law: Law, action: int, written: Format | None = None) -> tuple[str, str]:
    """The mean and the standard deviation, or "" for that if it is unknown."""
    mean, std = float(law.mean[action]), float(law.std[action])
    if not law.has_sampled_means:
        return number(mean), number(std) if std >= 0 else ""
    own = law.marginal(action)
    ends = own.mean_interval, own.std_interval
    return with_interval(mean, ends[0], written), with_interval(std, ends[1], written)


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
        return f"the variance has a root mean square error of {error} against Monte Carlo."
    if focus.is_terminal:
        return f"the variance has a root mean square error of {error}."
    place, state = _place(focus), int(focus.state)
    whose = f" by {own.label}" if study.variances[1:] else ""
    return (
        f"the learned variance {place[0].lower()}{place[1:]} is {number(values[state])}{whose}, "
        f"and the exact one is {number(true[state])}. Over all states, the RMS error is {error}."
    )


def accuracy(focus: Focus) -> str:
    """The agent's estimate for the pair's first action, beside the exact or sampled value."""
    action, samples = focus.pair[0], focus.snapshot.is_evaluation
    own = focus.critic if samples else focus.learned
    if focus.is_terminal or own is None or (samples and len(own.mean) != len(focus.actions)):
        return finding(focus)
    if focus.snapshot.is_unconverged:  # so it has no reference to be scored against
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
            f"{_place(focus)}, the Gaussian fit says that {name} loses to {other} {fitted} of the "
            f"time. The {'Monte Carlo estimate' if gaps[1].samples else 'exact probability'} is "
            f"{real}."
        )
    moments = _moments(own, action), _moments(true, action, number)
    said, found = (f"{mean} with SD {std}" if std else mean for mean, std in moments)
    whose = f" for {name}" if len(focus.actions) > 1 else ""
    if focus.first_actions is not None:
        whose = f" after {name if action else 'its own action'}"
    source = "the exact value is" if true.has_exact_means else f"{_rollouts(focus, true)} give"
    source = "the environment's unchecked table gives" if true.is_unchecked else source
    earlier = for_earlier_policy(focus, true)
    return f"{_place(focus)}, the agent expects {said}{whose}, and {source} {found}{earlier}."


def advice_scope(focus: Focus) -> str:
    if focus.snapshot.setup.problem.branches:
        return "These are whole policies."
    if (hold := focus.branches.hold) > 1:
        but = " but the played one" if focus.branches.hold_others else ""
        return f"Each action{but} is held for {hold:,} steps, and then the policy is followed."
    return "The policy is followed after this one action."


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
