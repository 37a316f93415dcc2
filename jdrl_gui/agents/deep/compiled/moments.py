"""The joint losses' moment terms and their gradient. See docs/methods/joint-agents.md."""

import math

import numpy as np

from jdrl_gui.agents.deep.compiled.elementary import f4
from jdrl_gui.agents.deep.compiled.targets import Targets
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import LOOSE, subroutine


@subroutine(inlined=True, fastmath=LOOSE)
def _cosine(first: Array, second: Array) -> tuple[float, float, float]:
    """The predicted correlation, which leaves out the last coordinate, and 1 over each norm."""
    product = first_square = second_square = f4(0)
    for k in range(len(first) - 1):
        product += first[k] * second[k]
        first_square += first[k] * first[k]
        second_square += second[k] * second[k]
    one = 1 / max(math.sqrt(first_square + first[-1] ** 2), 1e-12)
    two = 1 / max(math.sqrt(second_square + second[-1] ** 2), 1e-12)
    return float(product * one * two), one, two


@subroutine()
def set_targets(targets: Targets, next_variances: Array) -> Array:
    """Fill the targets, and return the correlation of each pair's next returns."""
    centre, scale, moments = targets.units[0], targets.units[1], targets.moments
    low, high = (targets.units[2] - centre) / scale, (targets.units[3] - centre) / scale
    correlations, vector = np.zeros(len(moments)), -1 - targets.embedding
    for row in range(len(moments)):
        if not targets.independent:
            after = targets.after[row]
            merged = targets.merged[row]
            correlations[row] = 1.0 if merged else _cosine(after[0][vector:], after[1][vector:])[0]
        errors = variances = 1.0
        for branch in range(2):
            discount, later = targets.discounts[row, branch], targets.after[row, branch, 0]
            reward = (targets.returns[row, branch] + (discount - 1) * centre) / scale
            mean = moments[row, branch] = reward + discount * min(max(later, low), high)
            error = mean - targets.predicted[row, branch, 0]
            variance = discount * discount * next_variances[row, branch]
            moments[row, 2 + branch] = variance + error * error
            errors, variances = errors * error, variances * variance
        moments[row, 4] = correlations[row] * math.sqrt(variances) + errors
    return correlations


@subroutine(fastmath=LOOSE)
def moment_loss(targets: Targets, variances: Array, covariances: Array) -> float:
    """Set the gradients of the means and vectors, and overwrite both arrays with their own."""
    moments, count, forks = targets.moments, len(variances), targets.forks
    floor, total, vector = 0.0, 0.0, -1 - targets.embedding
    for row in range(count):
        floor += 0.01 * (variances[row, 0] + variances[row, 1] + 2e-6) / (2 * count)
    for row in range(count):
        known = variances[row, 0] + 1e-6, variances[row, 1] + 1e-6
        ratio = math.sqrt(known[1] / known[0])
        scale = (ratio * moments[row, 2] + moments[row, 3] / ratio) / 2 + 1e-12
        wanted = moments[row, 4] / scale
        weight = scale / math.sqrt((known[0] + floor) * (known[1] + floor))
        shown = of_shown = 0.0
        if row < forks:
            both = math.sqrt(known[0] * known[1])
            shown = covariances[row] / both
            total += weight * (shown - wanted) ** 2 / forks
            of_shown = targets.moment_weight * 2 * weight * (shown - wanted) / forks
            covariances[row] = of_shown / both
        outputs = targets.predicted[row]
        answer, one, two = _cosine(outputs[0][vector:], outputs[1][vector:])
        total += weight * (answer - wanted) ** 2 / count
        of_answer = targets.moment_weight * 2 * weight * (answer - wanted) / count
        for branch in range(2):
            error = outputs[branch, 0] - moments[row, branch]
            excess = known[branch] - moments[row, 2 + branch]
            relative = excess / (known[branch] + floor)
            total += (targets.mean_weight * error * error + excess * relative) / (2 * count)
            gradients = targets.gradients[row, branch]
            gradients[0] = targets.moment_weight * targets.mean_weight * error / count
            by_shown = of_shown * shown / (2 * known[branch])
            variances[row, branch] = targets.moment_weight * relative / count - by_shown
            own, other = outputs[branch][vector:], outputs[1 - branch][vector:]
            across = f4(of_answer * one * two)
            along, of_own = (
                f4(of_answer * answer * (two if branch else one) ** 2),
                gradients[vector:],
            )
            for k in range(len(own) - 1):
                of_own[k] = across * other[k] - along * own[k]
            of_own[-1] = -along * own[-1]
    return total
