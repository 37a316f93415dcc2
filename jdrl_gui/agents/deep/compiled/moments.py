"""The moment terms that the joint losses share, and their gradient. docs/method.md derives them."""

import math

import numpy as np

from jdrl_gui.agents.deep.compiled.elementary import f4
from jdrl_gui.agents.deep.compiled.lesson import Lesson
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import LOOSE, compiled


@compiled(fastmath=LOOSE)
def _cosine(first: Array, second: Array) -> tuple[float, float, float]:
    """The correlation head's answer, which leaves out the last coordinate, and 1 over each norm."""
    product = first_square = second_square = f4(0)
    for k in range(len(first) - 1):
        product += first[k] * second[k]
        first_square += first[k] * first[k]
        second_square += second[k] * second[k]
    one = 1 / max(math.sqrt(first_square + first[-1] ** 2), 1e-12)
    two = 1 / max(math.sqrt(second_square + second[-1] ** 2), 1e-12)
    return float(product * one * two), one, two


@compiled()
def set_targets(lesson: Lesson, next_variances: Array) -> Array:
    """Fill the lesson's targets, and give the correlation of each pair's next returns."""
    centre, scale, targets = lesson.units[0], lesson.units[1], lesson.targets
    low, high = (lesson.units[2] - centre) / scale, (lesson.units[3] - centre) / scale
    correlations, vector = np.zeros(len(targets)), -1 - lesson.embedding
    for row in range(len(targets)):
        if not lesson.independent:
            after = lesson.after[row]
            merged = lesson.merged[row]
            correlations[row] = 1.0 if merged else _cosine(after[0][vector:], after[1][vector:])[0]
        errors = variances = 1.0
        for branch in range(2):
            discount, later = lesson.discounts[row, branch], lesson.after[row, branch, 0]
            reward = (lesson.returns[row, branch] + (discount - 1) * centre) / scale
            mean = targets[row, branch] = reward + discount * min(max(later, low), high)
            error = mean - lesson.predicted[row, branch, 0]
            variance = discount * discount * next_variances[row, branch]
            targets[row, 2 + branch] = variance + error * error
            errors, variances = errors * error, variances * variance
        targets[row, 4] = correlations[row] * math.sqrt(variances) + errors
    return correlations


@compiled(fastmath=LOOSE)
def moment_loss(lesson: Lesson, variances: Array, covariances: Array) -> float:
    """Set the slopes of the means and the vectors, and turn both arguments into their own."""
    targets, count, forks = lesson.targets, len(variances), lesson.forks
    floor, total, vector = 0.0, 0.0, -1 - lesson.embedding
    for row in range(count):
        floor += 0.01 * (variances[row, 0] + variances[row, 1] + 2e-6) / (2 * count)
    for row in range(count):
        known = variances[row, 0] + 1e-6, variances[row, 1] + 1e-6
        ratio = math.sqrt(known[1] / known[0])
        spread = (ratio * targets[row, 2] + targets[row, 3] / ratio) / 2 + 1e-12
        wanted = targets[row, 4] / spread
        weight = spread / math.sqrt((known[0] + floor) * (known[1] + floor))
        shown = of_shown = 0.0
        if row < forks:
            both = math.sqrt(known[0] * known[1])
            shown = covariances[row] / both
            total += weight * (shown - wanted) ** 2 / forks
            of_shown = lesson.moment_weight * 2 * weight * (shown - wanted) / forks
            covariances[row] = of_shown / both
        outputs = lesson.predicted[row]
        answer, one, two = _cosine(outputs[0][vector:], outputs[1][vector:])
        total += weight * (answer - wanted) ** 2 / count
        of_answer = lesson.moment_weight * 2 * weight * (answer - wanted) / count
        for branch in range(2):
            error = outputs[branch, 0] - targets[row, branch]
            excess = known[branch] - targets[row, 2 + branch]
            relative = excess / (known[branch] + floor)
            total += (lesson.mean_weight * error * error + excess * relative) / (2 * count)
            slopes = lesson.slopes[row, branch]
            slopes[0] = lesson.moment_weight * lesson.mean_weight * error / count
            by_shown = of_shown * shown / (2 * known[branch])
            variances[row, branch] = lesson.moment_weight * relative / count - by_shown
            own, other = outputs[branch][vector:], outputs[1 - branch][vector:]
            across = f4(of_answer * one * two)
            along, of_own = f4(of_answer * answer * (two if branch else one) ** 2), slopes[vector:]
            for k in range(len(own) - 1):
                of_own[k] = across * other[k] - along * own[k]
            of_own[-1] = -along * own[-1]
    return total
