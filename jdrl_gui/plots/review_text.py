"""What a review has found, in sentences. The window, the terminal and the report all use them."""

import math
from pathlib import PurePath

import numpy as np

from jdrl_gui.analysis.reviewing.exact import MOST_IN_AN_EPISODE
from jdrl_gui.analysis.reviewing.groups import FEWEST_TO_DESCRIBE, Group, Range
from jdrl_gui.analysis.reviewing.records import Estimate, Mistake, ReviewedEpisode, StoredAction
from jdrl_gui.analysis.reviewing.review import Review
from jdrl_gui.base.numbers import number, percent
from jdrl_gui.laws.wording import interval_text, with_interval
from jdrl_gui.plots.provenance import BELOW_ITS_LOG, CRITIC_HIDDEN, caveats, horizon_label
from jdrl_gui.runs.policies import POLICIES

_MOST_STATES = 8


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def estimate_text(estimate: Estimate) -> str:
    """A few samples that were all alike bound nothing."""
    if (estimate.low, estimate.high) == (-math.inf, math.inf):
        return f"{number(estimate.value)} (no variation seen)"
    return with_interval(estimate.value, estimate.interval)


def share_text(estimate: Estimate) -> str:
    return with_interval(estimate.value, estimate.interval, percent)


def action_text(review: Review, action: StoredAction, beside: StoredAction | None = None) -> str:
    """A vector that differs from `beside` in one dimension is named by that alone."""
    env = review.snapshot.simulator
    if isinstance(action, int):
        label = env.action_labels[action]
        return f"action {label}" if label.isdecimal() else label
    assert env.vector_actions is not None
    return env.vector_actions.label(np.array(action), None if beside is None else np.array(beside))


def fix_text(review: Review, mistake: Mistake) -> str:
    """Such as "MAIN for 10 steps"."""
    better = action_text(review, mistake.better_action, mistake.action)
    return f"{better} for {mistake.hold:,} steps" if mistake.hold > 1 else better


def subject_text(review: Review) -> str:
    """Such as "Review of ppo.zip on CartPole-v1". It names no folder."""
    setup = review.snapshot.setup
    env, policy = (
        PurePath(name).name if name in setup.inputs else name
        for name in (setup.settings.env, setup.settings.policy)
    )
    return f"Review of {f'the {policy} policy' if policy in POLICIES else policy} on {env}"


def terms_text(review: Review) -> str:
    """How the episodes were played, and how the gains are counted."""
    snapshot = review.snapshot
    policy = snapshot.policy
    is_fixed = policy.deterministic
    if not (
        is_fixed or policy.vectors or policy.missing
    ):  # a function could have drawn, but may not
        is_fixed = bool(
            (policy.probabilities(snapshot.episode.states[:-1][:100]).max(1) == 1).all()
        )
    play = "deterministic" if is_fixed else "stochastic"
    terms = [
        f"A {play} policy",
        horizon_label(snapshot),
        f"gains at γ = {snapshot.problem.gamma:g}",
    ]
    return " · ".join(filter(None, [*terms, review.branches.description]))


def remarks(review: Review) -> list[str]:
    """The run's caveats, less any shortfall. The curves show the critic at any discount."""
    found = caveats(review.snapshot)
    found.pop(BELOW_ITS_LOG, None)
    if any(each.own_values for each in review.findings.reviewed):
        found.pop(CRITIC_HIDDEN, None)
    if (review.snapshot.problem.memory.level or 1) < 1:
        found["Policy with a memory"] = (
            "This policy gives up some of its mean for a better CVaR. A review judges by the mean "
            "alone, so it may count a deliberately cautious action as a mistake."
        )
    return list(found.values())


def worst_rows(review: Review, most: int) -> list[list[str]]:
    """A table of the worst episodes, which begins with its header."""
    rows = [["episode", "seed", "return", "length", "ending", "mistakes"]]
    for each in review.worst[:most]:
        found = review.reviewed(each.episode)
        ranks = [f"#{n}" for n, x in enumerate(review.mistakes, 1) if x.episode == each.episode]
        said = " ".join(ranks) or ("none found" if found and found.is_searched else "not searched")
        numbers = f"{each.episode:,}", str(each.seed), number(each.total, 4), f"{each.length:,}"
        rows.append([*numbers, each.ending, said])
    return rows


def headline(review: Review) -> str:
    """The failure rate, or else the mean return, and then what the search has found."""
    count = len(review.findings.episodes)
    if not count:
        return "No episode has been played yet."
    played = counted(count, "episode") + ("" if review.is_listed else " so far")
    if review.failed is None or (rate := review.failure_rate) is None:
        outcome = f"The mean return is {estimate_text(review.mean_return)} over {played}."
    else:
        failures = f"{review.failed.sum():,}" if review.failed.any() else "none"
        share = interval_text(rate.interval, percent) or percent(rate.value)
        outcome = f"Fails in {failures} of {played} ({share})."
    if not (searched := _searched(review)):
        return outcome
    which = _searched_text(review) + ("" if review.is_complete else " so far")
    if not (faulty := sum(bool(each.mistakes) for each in searched)):
        return f"{outcome} No avoidable mistake was found in {which}."
    some = "" if not searched[1:] else "each of " if faulty == len(searched) else f"{faulty:,} of "
    return f"{outcome} An avoidable mistake was found in {some}{which}."


def _searched(review: Review) -> list[ReviewedEpisode]:
    return [each for each in review.findings.reviewed if each.is_searched]


def _searched_text(review: Review) -> str:
    """Such as "the 10 failures searched"."""
    failed, searched = review.failed, _searched(review)
    every = failed is not None and all(failed[each.episode] for each in searched)
    noun = "failure" if every else "episode"
    return f"the {counted(len(searched), noun) if searched[1:] else f'one {noun}'} searched"


def rule_text(review: Review) -> str:
    """What counts as a failure, and why."""
    rule = review.rule
    if rule.kind == "success":
        return 'A failure is an episode that does not end with info["is_success"] true.'
    if rule.threshold is None:
        return (
            "Nothing defines a failure here, so there is no failure rate, and the worst tenth of "
            "the episodes are searched instead. To define failure, give a return threshold."
        )
    why = ", the environment's registered reward threshold" if rule.kind == "threshold" else ""
    return f"A failure is a return below {number(rule.threshold, 6)}{why}."


def gain_text(review: Review, mistake: Mistake) -> str:
    """The better action, its gain, and how it changes the probability of failure."""
    exact = " (exact)" if mistake.gain.low == mistake.gain.high else ""
    said = f"Playing {fix_text(review, mistake)} gains {estimate_text(mistake.gain)}{exact}"
    if mistake.failure is None:
        return f"{said}."
    before, after = map(share_text, mistake.failure)
    if before == after:
        return f"{said}, and leaves the probability of failure at {before}."
    return f"{said}, and takes the probability of failure from {before} to {after}."


def mistake_text(review: Review, mistake: Mistake) -> str:
    played = action_text(review, mistake.action, mistake.better_action)
    return f"{place_text(review, mistake)}: it played {played}. {gain_text(review, mistake)}"


def place_text(review: Review, mistake: Mistake) -> str:
    seed = f" (seed {mistake.seed})" if review.settings.seed else ""
    return f"Episode {mistake.episode:,}{seed}, step {mistake.step:,}"


def state_text(review: Review, mistake: Mistake) -> str:
    """On a finite environment."""
    assert mistake.observation is not None
    return review.snapshot.simulator.plain.space.format(np.array(int(mistake.observation[0])))


def group_text(review: Review, group: Group) -> str:
    """What its mistakes have in common, and where they happen."""
    mistakes, vectors = group.mistakes, review.snapshot.simulator.vector_actions
    episodes = len({each.episode for each in mistakes})
    said = counted(len(mistakes), "mistake") + (
        f" in {episodes:,} episodes" if episodes > 1 else ""
    )
    doing = "" if group.action is None else f": it plays {action_text(review, group.action)}"
    if is_finite := bool(review.snapshot.simulator.table):  # whose states have no order
        ordered = sorted(mistakes, key=lambda each: each.observation or ())
        states = list(dict.fromkeys(state_text(review, each) for each in ordered))
        if len(states) > _MOST_STATES:
            states[_MOST_STATES - 1 :] = [f"{len(states) - _MOST_STATES + 1} others"]
        *others, last = states
        doing += f" in states {', '.join(others)} and {last}" if others else f" in state {last}"
    elif group.ranges:
        where = " and ".join(map(_range_text, group.ranges))
        doing += f" when {where}, which holds at {percent(group.share)} of the steps searched"
    better = "Another action"
    if group.better_action is not None:
        better = f"Playing {action_text(review, group.better_action)}"
    elif group.change and vectors:
        better = (
            f"A {'higher' if group.change[1] > 0 else 'lower'} {vectors.names[group.change[0]]}"
        )
    shortest, longest = (end(each.hold for each in mistakes) for end in (min, max))
    if longest > 1:
        better += f" for {'' if shortest == longest else 'up to '}{longest:,} steps"
    least, most = (number(mistakes[end].gain.value) for end in (-1, 0))
    gains = most if least == most else f"from {least} to {most}"
    vague = len(mistakes) >= FEWEST_TO_DESCRIBE and not group.ranges and mistakes[0].observation
    remark = (
        " No range of observations distinguishes these steps." if vague and not is_finite else ""
    )
    return f"{said}{doing}. {better} gains {gains}.{remark}"


def _range_text(found: Range) -> str:
    low, high = number(found.low), number(found.high)
    return f"{found.feature} is {low if low == high else f'from {low} to {high}'}"


def split_text(review: Review, episode: int) -> str:
    """What an episode's decisions cost and what luck added, or "" until it has a curve."""
    if (found := review.reviewed(episode)) is None:
        return ""
    total = review.findings.episodes[episode].total
    if found.regret is not None:
        return _exact_split(review, found, total)
    luck, said = _luck(found, total)
    if not found.is_searched:
        return said
    if not found.mistakes:
        return f"No mistake was found in this episode. {said}"
    worst, count = max(found.mistakes, key=lambda each: each.gain.value), len(found.mistakes)
    causes = counted(count, "mistake") if count > 1 else "a mistake"
    if luck and luck.high < 0:
        causes = f"both bad luck and {causes}"
    which = "the largest" if count > 1 else "the mistake"
    overlap = " Gains do not add up, as one fix may prevent other mistakes." if count > 1 else ""
    return (
        f"This episode had {causes}. Fixing {which}, at step {worst.step:,}, raises the expected "
        f"return from there by {estimate_text(worst.gain)}.{overlap} {said}"
    )


def _luck(found: ReviewedEpisode, total: float) -> tuple[Estimate | None, str]:
    """The return minus what was expected at the start, if that is known, and its description."""
    returned = f"It returned {number(total)}"
    if found.curve[0].step:
        why = "the hidden randomness at its start cannot be resampled"
        return None, f"{returned}. Its luck is unknown, as {why}."
    expected = found.curve[0].expected
    luck = expected.plus(total, -1)
    if luck.low == luck.high:
        return luck, f"{returned}, and luck played no part after its start."
    verdict = "which is too close to that to show good or bad luck"
    if luck.high < 0:
        verdict = f"which is {estimate_text(luck.plus(0, -1))} below that"
        if not found.mistakes:
            verdict += ", through bad luck or a mistake that was not found"
    elif luck.low > 0:
        verdict = f"so good luck added {estimate_text(luck)}"
    usual = "Mistakes included, the policy" if found.mistakes else "The policy"
    return luck, (
        f"{usual} averages {estimate_text(expected)} from this start. Here it returned "
        f"{number(total)}, {verdict}."
    )


def _exact_split(review: Review, found: ReviewedEpisode, total: float) -> str:
    assert found.value is not None
    gamma = review.snapshot.problem.gamma
    each_step = np.array([found.luck, found.regret])
    luck, regret = (each_step @ gamma ** np.arange(each_step.shape[1])).tolist()
    size = 1e-9 * max(abs(total), abs(found.value), 1)
    luck, rest = luck if abs(luck) > size else 0, total - found.value - luck
    said = f"From its start the policy can expect {number(found.value)}. Luck added {number(luck)}"
    if gamma < 1:
        said = f"At γ = {gamma:g}, f{said[1:]}."
    elif abs(rest) > size and not review.snapshot.policy.deterministic:
        said += f" and its own random choices {number(rest)}, for a return of {number(total)}."
    else:
        said += f", for a return of {number(total)}."
    if not (steps := np.count_nonzero(each_step[1])):
        return f"{said} Each of its decisions was the best. These figures are exact."
    return (
        f"{said} Its decisions cost {number(regret)}, which is its regret summed over "
        f"{counted(int(steps), 'step')}. These figures are exact."
    )


def missed_text(review: Review) -> str:
    """How far the search went, and how large a mistake it could have missed."""
    if not (searched := _searched(review)):
        return "No episode has been searched for mistakes."
    listed, said = review.findings.episodes, []
    which = _searched_text(review)
    steps = sum(listed[each.episode].length for each in searched)
    if review.snapshot.simulator.table:
        said.append(
            f"Every action was compared exactly at every step of {which}. Up to "
            f"{MOST_IN_AN_EPISODE} mistakes are listed for each, the largest first."
        )
    else:
        tried = min(sum(each.steps_tried for each in searched), steps)
        size = max(each.could_miss for each in searched)
        some = f"all {steps:,}" if tried == steps else f"{tried:,} of the {steps:,}"
        said.append(f"Other actions were tried at {some} steps of {which}.")
        if size:
            limit = f"up to about {number(size, 2)}" if math.isfinite(size) else "any amount"
            said.append(
                "The search is approximate, so it may have overlooked mistakes there. "
                f"It cannot rule out one that costs {limit} in expected return. A higher effort "
                "makes it more precise."
            )
        if tried < steps:
            said.append("Nothing is known about the other steps.")
    if hidden := sum(each.steps_in_hindsight for each in searched):
        said.append(
            f"At {counted(hidden, 'promising step')}, the environment's hidden randomness could "
            "not be resampled, so jdrl cannot tell a mistake from bad luck there."
        )
    if review.failed is not None:
        left = int(review.failed.sum() - review.failed[[x.episode for x in searched]].sum())
        if left:
            said.append(
                f"{counted(left, 'other failure')} {'was' if left == 1 else 'were'} not searched."
            )
    if noise := review.findings.action_noise:
        said.append(
            f"Nothing here is random, so the rollouts have action noise {noise:g}. Without it, "
            "a chaotic system's sensitivity to small changes could be mistaken for a gain."
        )
    return " ".join(said)
