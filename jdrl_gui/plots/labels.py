"""Words for what kind of distribution a focus draws."""

from jdrl_gui.laws.law import HINDSIGHT, DrawnLaw
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.provenance import OTHER_HORIZON, SEE_THE_CRITIC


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
        return "Exact moments"
    if focus.snapshot.is_evaluation:
        return "Sampled"
    return "Not yet converged" if focus.snapshot.setup.kind.iterates else "Learned"


def learned_label(focus: Focus) -> str:
    """A legend's word for `learned`."""
    return "Gaussian fit" if focus.snapshot.setup.kind.iterates else "learned"


def shape_label(focus: Focus) -> str:
    """What a drawn density is."""
    return _labelled(focus, focus.law.describe(source_label(focus)))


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
        description += ", with any illegal actions left in"
    stale = focus.law is focus.truth and focus.truth_step is not None
    return description + (f", for step {focus.truth_step:,}'s policy" if stale else "")


def second_law(focus: Focus) -> tuple[str, DrawnLaw | None]:
    """What the dashed curves show, and its name. A comparison comes before the overlay."""
    if focus.rival and focus.comparison:
        lacking = focus.rival.awaits_truth or focus.rival.law.is_hindsight
        return focus.comparison.label, None if lacking else focus.rival.law
    return learned_label(focus), focus.overlay
