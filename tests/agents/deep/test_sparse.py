import numpy as np
import pytest
import torch

from jdrl_gui.agents.deep import networks
from jdrl_gui.agents.deep.autograd.networks import image_product
from jdrl_gui.agents.deep.settings import DeepSettings
from jdrl_gui.envs.stateful.states import ObservedStates


@pytest.mark.parametrize(
    ("shape", "lit"), [((4, 40, 40), 0.006), ((3, 38, 51), 0.3), ((1, 36, 36), 1.0)]
)
def test_skipping_zeros_gives_torchs_own_convolutions_and_gradients(shape, lit):
    rng, space = np.random.default_rng(0), ObservedStates(shape, fresh_planes=1)
    shapes = networks.weight_shapes(space, DeepSettings(convolutions="light", width=24), 3)
    drawn = networks.initial_weights(space, shapes, rng)
    names = "conv0.weight", "conv1.weight", "0.weight"
    weights = {name: torch.tensor(drawn[name], requires_grad=True) for name in names}
    images = rng.integers(256, size=(5, *shape)) * (rng.random((5, *shape)) < lit)
    images[1] = 0
    gradients = torch.tensor(rng.normal(size=(5, 24)), dtype=torch.float32)

    def results(skip_zeros):
        product = image_product(weights, torch.tensor(images, dtype=torch.uint8), skip_zeros)
        return product, *torch.autograd.grad(product, list(weights.values()), gradients)

    for found, wanted in zip(results(True), results(False), strict=True):
        assert wanted.abs().max() > 1e-3
        torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-5)
