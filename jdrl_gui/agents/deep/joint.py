"""What joint heads share: means first, correlation vectors last, and their units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from jdrl_gui.agents.agent import Model, require_shapes
from jdrl_gui.agents.deep.head import Head
from jdrl_gui.agents.deep.networks import StoredNetwork
from jdrl_gui.agents.return_bounds import shown_bounds
from jdrl_gui.base.arrays import Array, Arrays, group
from jdrl_gui.base.numbers import number
from jdrl_gui.laws.distribution import Bounds

T = TypeVar("T")

RESCALE_EVERY = 10  # updates
RESCALE_RATE = 0.05
LEAST_SCALE = 1e-3  # of the centre, since float32 resolves no finer
CRAMER_BLUR = 0.01


@dataclass(frozen=True, eq=False)
class JointModel(Model):
    """A return is centre + scale × the network's output."""

    head: Head
    network: StoredNetwork
    centre: float
    scale: float
    bounds: Bounds

    @property
    def hidden_units(self) -> Callable[[Array], Array]:
        return self.network.hidden_units

    def means(self, states: Array) -> Array:
        return self.centre + self.scale * self.network(states, self.head.actions)

    def warning(self, states: Array) -> str:
        if self.scale > 1.5 * LEAST_SCALE * abs(self.centre):
            return ""
        return (
            f"The returns near {number(self.centre)} differ too little for a network to tell "
            "apart, so its variances and correlations are unreliable."
        )


class JointHead(Head):
    model_type: ClassVar[type[JointModel]]

    @property
    def scaled(self) -> int:
        """How many of the first outputs are in units of the scale."""
        return sum(self.sizes[:3])

    @property
    def forks(self) -> int:
        return int(self.settings.batch_size) // 2

    def model(self, arrays: Arrays) -> JointModel:
        network = self.network(arrays)
        require_shapes(arrays, {"units": (2,)})
        centre, scale = arrays["units"].tolist()
        return self.model_type(self.problem, self, network, centre, scale, shown_bounds(arrays))


def first_units(returns: Array) -> tuple[float, float]:
    """The centre and the scale, from the returns of the warm-up."""
    return returns.mean(), returns.std() or abs(returns.mean()) or 1.0


def numbered_targets(targets: Sequence[T]) -> dict[str, T]:
    """The last batch's targets for the means, the variances and the covariance, for a resume."""
    return {f"latest/{index}": each for index, each in enumerate(targets)}


def stored_targets(state_dict: Arrays) -> list[Array]:
    """The inverse of `numbered_targets`."""
    return [each for _, each in sorted(group(state_dict, "latest").items())]
