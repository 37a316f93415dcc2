"""Checks a GPU against the CPU, over one update of the network that is about to be trained."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from jdrl_gui.agents.deep.autograd.adam import Adam
from jdrl_gui.agents.deep.autograd.learner import TorchLearner
from jdrl_gui.agents.deep.experience.replay import Batch
from jdrl_gui.agents.deep.head import Head
from jdrl_gui.agents.deep.learner import memory_explained
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.waiting import check_cancelled

_MOST_ROWS = 32
# As a share of the CPU's result. A sound GPU may convolve with 10 bits of precision, and so put a
# few units on the other side of a ReLU.
_TOLERANCE = 0.1

Results = dict[str, list[Tensor]]


def error_on(learner_type: type[TorchLearner], head: Head, device: str) -> str:
    """How the device's results differ from the CPU's, or "". It steps no environment."""
    check_cancelled(f"Checking {device} against the CPU")
    rows = min(head.settings.batch_size, _MOST_ROWS)
    head = replace(head, settings=head.settings.model_copy(update={"batch_size": rows}))
    batch = _made_up_batch(head, np.random.default_rng(0))
    wanted = _results(learner_type(head, "cpu", np.random.default_rng(0)), batch, None)
    try:
        with memory_explained(device):
            learner = learner_type(head, device, np.random.default_rng(0))
            found = _results(learner, batch, wanted["gradients"])
    except RuntimeError as error:
        return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    for name in wanted:
        right, own = (
            torch.cat([x.cpu().flatten() for x in each[name]]) for each in (wanted, found)
        )
        difference = float((own - right).norm() / right.norm().clamp_min(1e-12))
        if not difference <= _TOLERANCE:
            amount = f", by {difference:.0%}" if np.isfinite(difference) else " and are not finite"
            return f"its {name} differ from the CPU's{amount}"
    return ""


def _results(learner: TorchLearner, given: Batch[Array], descent: list[Tensor] | None) -> Results:
    """Adam magnifies the rounding of a gradient near 0, so it follows the CPU's `descent`."""
    batch = Batch(*(torch.from_numpy(part).to(learner.device) for part in given))
    values, loss = learner.action_values(batch.observations[:, 0]).detach(), learner.loss(batch)
    optimiser, weights = Adam(learner.online, learner.device), learner.online.values()
    gradients, before = optimiser.gradients(loss)[0], [each.detach().clone() for each in weights]
    optimiser.set_rate(1e-2)
    optimiser.step([each.to(learner.device) for each in descent or gradients])
    steps = [each.detach() - old for each, old in zip(weights, before, strict=True)]
    return {"action values": [values], "gradients": gradients, "optimiser's steps": steps}


def _made_up_batch(head: Head, rng: np.random.Generator) -> Batch[Array]:
    space, shape = head.problem.simulator.space, (head.settings.batch_size, 2)

    def observations() -> Array:
        if space.names:
            return rng.integers(space.size, size=shape)
        if space.has_images:
            return rng.integers(256, size=(*shape, *space.shape), dtype=np.uint8)
        return rng.standard_normal((*shape, *space.shape), dtype=np.float32)

    now, after = observations(), observations()
    now[: head.forks, 1] = now[: head.forks, 0]
    actions, next_actions = rng.integers(head.actions, size=(2, *shape))
    returns = rng.standard_normal(shape, dtype=np.float32)
    batch = Batch(now, actions, returns, np.full(shape, 0.9, np.float32), after, next_actions)
    return batch if head.forks else Batch(*(part[:, :1].copy() for part in batch))
