import numpy as np
import pytest
import torch

from jdrl_gui.agents.deep import networks
from jdrl_gui.agents.deep.autograd import patches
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

    def results(shortcuts):
        product = image_product(weights, torch.tensor(images, dtype=torch.uint8), shortcuts)
        return product, *torch.autograd.grad(product, list(weights.values()), gradients)

    for found, wanted in zip(results(True), results(False), strict=True):
        assert wanted.abs().max() > 1e-3
        torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("shape", [(4, 84, 84), (3, 45, 62), (1, 36, 39)])
def test_sharing_patches_gives_torchs_own_convolutions_and_gradients(shape, monkeypatch):
    rng, space = np.random.default_rng(0), ObservedStates(shape, fresh_planes=1)
    shapes = networks.weight_shapes(space, DeepSettings(width=24), 3)
    weights = {
        name: torch.tensor(rng.normal(0, 0.05, each), dtype=torch.float32, requires_grad=True)
        for name, each in shapes.items()
        if name.startswith("conv") or name == "0.weight"
    }
    images = np.full((7, *shape), 87, np.uint8)
    images[:, :, :9] = rng.integers(256, size=(shape[0], 9, shape[2]))
    for image in images:  # single pixels, at which a careless comparison would not look
        image.flat[rng.integers(image.size, size=6)] = 255
    images[1], images[5] = images[0], images[2]
    gradients = torch.tensor(rng.normal(size=(7, 24)), dtype=torch.float32)
    shared, real = [], patches.patch_product
    monkeypatch.setattr(patches, "patch_product", lambda *x: shared.append(real(*x)) or shared[-1])

    def results(images, shortcuts):
        product = image_product(weights, torch.tensor(images), shortcuts)
        return product, *torch.autograd.grad(product, list(weights.values()), gradients)

    for given in (images, rng.integers(256, size=images.shape, dtype=np.uint8)):
        for found, wanted in zip(results(given, True), results(given, False), strict=True):
            assert wanted.abs().max() > 1e-3
            torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-4)
    assert [each is None for each in shared] == [False, True]
