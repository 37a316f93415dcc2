"""Says so when a learned shape is known to be far from the truth."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from jdrl_gui.evaluation.shape_error import FAR_GAP, FAR_MARGINAL, sampling_noise, shape_error
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.law import Law
from jdrl_gui.plots.focus import Focus
from jdrl_gui.runs.curves import latest, shape_errors

MARGINALS, GAP = ("marginals",), ("gap",)
_FAR = {"marginals": FAR_MARGINAL, "gap": FAR_GAP}
_FEWEST_ROLLOUTS = 30  # fewer can all but agree, and errors are measured in their SD


class _Score(NamedTuple):
    errors: dict[str, float]
    noise: float
    where: str

    def far(self, parts: Sequence[str]) -> list[str]:
        return [each for each in parts if self.errors[each] > _FAR[each] + self.noise]


def shape_warning(focus: Focus, parts: Sequence[str] = (*MARGINALS, *GAP)) -> str:
    """A sentence about the `parts` that a panel draws, or "".

    It goes by the truth at this state, or else by the run's last score.
    """
    if (score := _score(focus)) is None or not (far := score.far(parts)):
        return ""
    whose = "Gaussian" if focus.snapshot.setup.kind.iterates else "learned"
    errors = " and ".join(f"{score.errors[each]:,.2f} SD in the {each}" for each in far)
    return f" ⚠\u00a0The {whose} shape is off by {errors} {score.where}."


def shape_warnings(focus: Focus, part: Sequence[str]) -> str:
    """For a panel that draws one part of both runs in a comparison. It scores them alike."""
    if focus.rival is None:
        return shape_warning(focus, part)
    sides = dict(zip(focus.run_labels, (focus, focus.rival), strict=True))
    scores = {name: score for name, each in sides.items() if (score := _score(each))}
    if len({each.where for each in scores.values()}) > 1:
        scores = {name: _over_states(sides[name]) for name in scores}
    if not any(each.far(part) for each in scores.values()):
        return ""
    errors = {name: each.errors[part[0]] for name, each in scores.items()}
    listed = " and ".join(f"{x:,.2f} for {name}" for name, x in errors.items() if not math.isnan(x))
    return (
        f" ⚠\u00a0The shape error in the {part[0]} {next(iter(scores.values())).where} is {listed}."
    )


def _score(focus: Focus) -> _Score | None:
    if focus.is_terminal or (focus.law is not focus.learned and focus.overlay is None):
        return None
    true = focus.truth or (focus.check.rollouts if focus.check else None)
    if true is None:
        return _over_states(focus)
    if not true.can_score:  # they answer another question than it does
        return None
    if (count := true.marginal(focus.pair[0]).count) and count < _FEWEST_ROLLOUTS:
        return _over_states(focus)
    errors = dict(zip(_FAR, _errors(focus.learned, true, focus.pair), strict=True))
    return _Score(errors, 2 * sampling_noise(count), "here")


def _over_states(focus: Focus) -> _Score:
    errors = dict(zip(_FAR, shape_errors(focus.snapshot), strict=True))
    return _Score(errors, 2 * latest(focus.snapshot, "shape_noise", 0.0), "on average")


@lru_cache(maxsize=4)
def _errors(learned: Law, true: Law, pair: tuple[int, int]) -> tuple[float, float]:
    def error(own: Distribution, other: Distribution) -> float:
        if not other.std:
            return 0.0
        values, weights = other.steps.coarsened()  # a pointer cannot wait for every atom
        return shape_error(own, Distribution(weights, values)) if len(values) > 1 else 0.0

    marginal = max(error(learned.marginal(each), true.marginal(each)) for each in pair)
    return marginal, error(learned.gap(*pair), true.gap(*pair))
