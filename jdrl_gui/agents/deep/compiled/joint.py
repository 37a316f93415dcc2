"""What the compiled learners of a joint distribution share: their units, and what they report."""

from abc import abstractmethod

import numpy as np

from jdrl_gui.agents.deep.compiled.learner import CompiledLearner
from jdrl_gui.agents.deep.compiled.update import TAUGHT, adapt_scale
from jdrl_gui.agents.deep.experience.replay import Batch, Replay
from jdrl_gui.agents.deep.joint import RESCALE_EVERY, first_units, numbered_targets, stored_targets
from jdrl_gui.agents.state_dict import refill
from jdrl_gui.base.arrays import Array, Arrays


class JointLearner(CompiledLearner):
    logged = "moment_loss"

    @abstractmethod
    def shape_distance(self) -> float:
        """The last batch's Cramér distance in full. The loss needs only its gradient."""

    def sample(self, replay: Replay, rng: np.random.Generator) -> Batch[Array]:
        units, self.state.targets.updates[0] = self.state.targets.units, self.updates
        if not self.updates:
            units[:2] = first_units(replay.discounted_returns())
        if self.updates % RESCALE_EVERY == 0:
            adapt_scale(self.state)
        if self.state.controls:  # the greedy action tends to be an overestimated one
            units[2:4] = replay.possible_returns
        return super().sample(replay, rng)

    def metrics(self) -> dict[str, float]:
        if not (means := super().metrics()) or not self.state.targets.predicted.any():
            return means
        scale = float(self.state.targets.units[1])
        return means | {"cramer_loss": self.shape_distance(), "return_scale": scale}

    def arrays(self) -> Arrays:
        return super().arrays() | {"units": self.state.targets.units[:2].copy()}

    def load_arrays(self, arrays: Arrays) -> None:
        super().load_arrays(arrays)
        self.state.targets.units[:2] = arrays["units"]

    def state_dict(self) -> Arrays:
        latest = self._targets if self.state.tallies[TAUGHT] else []
        return super().state_dict() | numbered_targets([each.copy() for each in latest])

    def load_state_dict(self, state_dict: Arrays, replay_kept: bool) -> None:
        super().load_state_dict(state_dict, replay_kept)
        latest = stored_targets(state_dict) if replay_kept else []
        if latest and len(latest[0]) == self.settings.batch_size:
            refill(numbered_targets(self._targets), numbered_targets(latest))
            self.state.tallies[TAUGHT] = 1

    def kept(self) -> Arrays:
        units = self.state.targets.units
        return super().kept() | {"centre": units[0, ...], "scale": units[1, ...]}

    @property
    def _targets(self) -> list[Array]:
        moments = self.state.targets.moments
        return [moments[:, :2], moments[:, 2:4], moments[:, 4]]
