"""What a compiled loss is given, and what it fills in."""

from typing import NamedTuple

from jdrl_gui.base.arrays import Array


class Targets(NamedTuple):
    """A loss takes this, fills `gradients` with its gradient, and returns the value to log.

    Outputs are [batch, branches, ...], and are those of the action taken.
    """

    predicted: Array
    after: Array
    """The target network's outputs, for the next state and action."""
    returns: Array
    discounts: Array
    merged: Array
    """[batch]: both branches go on from one state with one action."""
    units: Array
    """A return is units[0] + units[1] × an output, or × an atom's number. A bootstrapped mean
    is held within units[2:4], and particles are penalised beyond units[4:]."""
    gradients: Array
    moments: Array
    """[batch, 5]: a joint loss leaves its two means, two variances and covariance here."""
    updates: Array
    """[1]: the number of updates before this batch was sampled."""
    shuffles: Array
    components: int
    covariances: int
    """A mixture's: one for each component, or one that they share."""
    embedding: int
    slices: int
    forks: int
    independent: bool
    moment_weight: float
    mean_weight: float
