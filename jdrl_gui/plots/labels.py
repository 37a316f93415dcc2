"""Words for what kind of distribution a focus draws."""

from collections.abc import Callable
from typing import NamedTuple

from jdrl_gui.laws.law import HINDSIGHT, DrawnLaw, Law
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Key
from jdrl_gui.plots.provenance import OTHER_HORIZON, SEE_THE_CRITIC

EXACT_MOMENTS = "Exact moments"


def source_of(focus: Focus) -> str:
    """A word for the moments of the distribution that is drawn."""
    if focus.law is focus.learned or focus.truth is None:
        return focus.snapshot.source
    if focus.truth.is_unchecked:
        return "table"
    if focus.snapshot.setup.kind.iterates:
        return focus.snapshot.source if focus.truth.exact else "sampled"
    return "exact" if focus.exact else "sampled"


def source_label(focus: Focus) -> str:
    """What the moments are."""
    if focus.is_terminal:
        ended = "Terminal state" if focus.snapshot.is_terminal(focus.state) else "Time has run out"
        return f"{ended}: every return is 0"
    if focus.snapshot.model.exact:
        return EXACT_MOMENTS
    if focus.snapshot.is_evaluation:
        return "Monte Carlo estimate"
    return "Not yet converged" if focus.snapshot.setup.kind.iterates else "Learned"


def moments_label(focus: Focus) -> str:
    """Where the drawn means and covariances come from, which may not be where the shape does."""
    truth = focus.truth if focus.law is focus.truth and not focus.is_terminal else None
    if truth is None:
        return source_label(focus)
    if truth.exact is None or truth.is_unchecked:
        return shape_label(focus)
    return source_label(focus) if focus.snapshot.is_unconverged else EXACT_MOMENTS


def learned_label(focus: Focus) -> str:
    """A legend's word for `learned`."""
    return "Gaussian fit" if focus.snapshot.setup.kind.iterates else "learned"


def truth_label(focus: Focus) -> str:
    """A legend's word for `truth`, which says how it was found."""
    if focus.truth is None:
        return "reference"
    if focus.truth.is_unchecked:
        return "from the table"
    if focus.snapshot.is_unconverged and not focus.is_rebranched:
        return "not converged"
    return "Monte Carlo" if focus.truth.shape_error else "exact"


def shape_label(focus: Focus) -> str:
    """What a drawn density is."""
    return _labelled(focus, focus.law.describe(source_label(focus)))


def brief_label(focus: Focus) -> str:
    """For a small view in the window, where the badges give any limits on the rollouts."""
    truth = focus.truth if focus.law is focus.truth else None
    if truth is None or truth.is_unchecked or truth.horizon or not truth.outcomes.count:
        return joint_label(focus)
    return _labelled(focus, f"Monte Carlo estimate from {truth.outcomes.count:,} rollouts")


def joint_label(focus: Focus) -> str:
    """What a drawn density of two returns is."""
    return _labelled(focus, focus.law.describe_pair(source_label(focus)))


def doubt(focus: Focus) -> str:
    """The description of an estimate that falls short, for where no picture carries it."""
    if focus.is_hindsight:
        return HINDSIGHT
    doubtful = focus.truth and focus.law is focus.truth and focus.truth.doubts
    return f"{shape_label(focus)}." if doubtful else ""


def own_values_note(focus: Focus) -> str:
    """Why the policy's own values are not drawn over these returns, and where they are."""
    remedy = focus.snapshot.has_critic and not focus.snapshot.setup.is_for_critic
    remedy = remedy and not focus.branches.changes_returns
    return f"{focus.why_not_scored or OTHER_HORIZON} {SEE_THE_CRITIC if remedy else ''}".rstrip()


def _labelled(focus: Focus, description: str) -> str:
    if focus.is_terminal:
        return source_label(focus)
    if not focus.snapshot.simulator.knows_actions(focus.state):
        description += ", including any illegal actions"
    return description + for_earlier_policy(focus, focus.law)


def for_earlier_policy(focus: Focus, law: Law) -> str:
    """A clause for a distribution that was found before the policy's latest update, or ""."""
    step = focus.truth_step if law is focus.truth or law is focus.exact else None
    if focus.check and law is focus.check.rollouts:
        step = focus.check.policy_step
    return "" if step in (None, focus.snapshot.step) else f", for step {step:,}'s policy"


class Further(NamedTuple):
    """A distribution that is drawn over the main one, in a key's `style`."""

    label: str
    law: DrawnLaw
    style: str


def further_laws(focus: Focus) -> list[Further]:
    """The learned one where both it and the truth are shown, and the compared run's."""
    found, rival = [], focus.rival
    if focus.overlay:
        label = learned_label(focus)
        found.append((f"{focus.run_labels[0]}, {label}" if rival else label, focus.overlay))
    if rival and rival.showing == "both":
        found.append((f"{focus.run_labels[1]}, {learned_label(rival)}", rival.learned))
    elif rival and not (rival.awaits_truth or rival.law.is_hindsight):
        found.append((run_label(rival, focus.run_labels[1]), rival.law))
    return [Further(*each, style) for each, style in zip(found, ("dashed", "dotted"), strict=False)]


def run_label(focus: Focus, name: str) -> str:
    """A compared run's name, with the source of any distribution that the run did not learn."""
    is_true = focus.law is focus.truth and not focus.snapshot.setup.kind.shows_truth
    source = truth_label(focus) if focus.for_the_eye else "true"  # a CSV's columns keep one name
    return f"{name}, {source}" if is_true else name


def style_keys(focus: Focus, colour: str = "muted") -> list[Key]:
    """What the solid and the broken lines stand for."""
    own = [Key(run_label(focus, focus.run_labels[0]), colour)] if focus.rival else []
    return [*own, *(Key(each.label, "muted", each.style) for each in further_laws(focus))]


def shape_labels(focus: Focus, describe: Callable[[Focus], str] = shape_label) -> str:
    """A sentence on what is drawn, or in a comparison, one for each run if they differ."""
    if (rival := focus.rival) is None:
        return f"{describe(focus)}."
    theirs = "Computing the returns" if rival.awaits_truth else describe(rival)
    if theirs == describe(focus):
        return f"{theirs}."
    named = zip(focus.run_labels, (describe(focus), theirs), strict=True)
    return " ".join(f"{name}: {words}." for name, words in named)
