"""An improved policy's corrections in a graph, in float64 as `improving` applies them."""

import numpy as np

from jdrl_gui.deploying.choices import Choice
from jdrl_gui.deploying.graph import Value, joined
from jdrl_gui.deploying.inputs import GraphInputs
from jdrl_gui.improving.corrections import Correction
from jdrl_gui.improving.policy import LARGEST_NEED, Improved


def corrected(inputs: GraphInputs, improved: Improved, original: Choice) -> Choice:
    if not improved.corrections:
        return original
    features, count = inputs.features(improved.env.space), len(inputs.env.actions)
    if improved.target is not None:
        need = _need(inputs, improved.target, max(improved.gamma, 1 / LARGEST_NEED))
        features = joined([features, need.astype(np.float32).with_axis(1)])
    features, shares = features.astype(np.float64), original.probabilities
    actions = inputs.for_each(np.arange(count)) if shares else original.action.with_axis(1)
    for each in improved.corrections:
        replacements = _replacements(each, features, inputs.available, count)
        actions = replacements.apply("GatherElements", actions, axis=1)
    if not shares:
        return Choice(actions.reshape(0))
    moved = actions.one_hot(count, np.float64) * shares.with_axis(2)
    return Choice.of_probabilities(moved.reduce("Sum", 1))


def _need(inputs: GraphInputs, target: float, gamma: float) -> Value:
    """Its memory is a flag for an episode that has begun, and the return still needed."""
    has_begun, before = inputs.recall(), inputs.recall()
    need = ((before - inputs.reward) / gamma).kept_if(has_begun > 0, target)
    need = need.clip(-LARGEST_NEED, LARGEST_NEED)
    inputs.next_memory += [inputs.for_each(1.0), need]
    return need


def _replacements(
    correction: Correction, features: Value, available: Value | None, count: int
) -> Value:
    """[batch, actions]: what it plays in place of each action."""
    hidden = (features - correction.centre) / correction.scale
    hidden = (hidden @ correction.weight0 + correction.bias0).apply("Relu")
    hidden = (hidden @ correction.weight1 + correction.bias1).apply("Relu")
    advantages = hidden @ correction.weight2 + correction.bias2
    gains = advantages.with_axis(2) - advantages.with_axis(3)
    mean = gains.reduce("Mean", 0)
    deviations = gains - mean
    merits = mean > (deviations * deviations).reduce("Mean", 0).apply("Sqrt") * correction.evidence
    is_unseen = ((features < correction.low) | (features > correction.high)).any(1)
    merits &= ~is_unseen.reshape(0, 1, 1)
    if available:
        merits &= available.with_axis(1)
    return mean.kept_if(merits, -np.inf).argmax(2).kept_if(merits.any(2), np.arange(count))
