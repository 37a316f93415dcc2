"""Says so when a learned shape is known to be far from the truth."""

from functools import lru_cache

from jdrl_gui.evaluation.shape_error import FAR_GAP, FAR_MARGINAL, sampling_noise, shape_error
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.law import Law
from jdrl_gui.plots.focus import Focus
from jdrl_gui.runs.curves import shape_errors


def shape_warning(focus: Focus) -> str:
    """A sentence, or "". It goes by the truth at this state, or else by the run's last score."""
    if focus.is_terminal or (focus.law is not focus.learned and focus.overlay is None):
        return ""
    true = focus.truth or (focus.check.rollouts if focus.check else None)
    if true and not true.can_score:  # they answer another question than it does
        return ""
    if true is None:
        (marginal, gap), noise, where = shape_errors(focus.snapshot), 0.0, "in this run"
    else:
        (marginal, gap), where = _errors(focus.learned, true, focus.pair), "here"
        noise = 2 * sampling_noise(true.marginal(focus.pair[0]).count)
    far = [
        each for each, limit in ((marginal, FAR_MARGINAL), (gap, FAR_GAP)) if each > limit + noise
    ]
    if not far:
        return ""
    whose = "Gaussian" if focus.snapshot.setup.kind.iterates else "learned"
    return f" ⚠\u00a0The {whose} shape is far off {where} (error {max(far):,.2f})."


@lru_cache(maxsize=2)
def _errors(learned: Law, true: Law, pair: tuple[int, int]) -> tuple[float, float]:
    def error(own: Distribution, other: Distribution) -> float:
        if not other.std:
            return 0.0
        values, weights = other.steps.coarsened()  # a pointer cannot wait for every atom
        return shape_error(own, Distribution(weights, values)) if len(values) > 1 else 0.0

    marginal = max(error(learned.marginal(each), true.marginal(each)) for each in pair)
    return marginal, error(learned.gap(*pair), true.gap(*pair))
