"""Carries what C51 has learned over to other atoms.

Projection is linear in the probabilities and not in the logits, so the last layer is fitted anew.
"""

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays, softmax

_TRACE = 1e-4  # of the mass is spread evenly, so that no new atom is too unlikely to be learned
_RIDGE = 1e-3  # of the features' mean square, which keeps the weights small
_ITERATIONS = 60


def reprojected(features: Array, probabilities: Array, old: Array, new: Array) -> Arrays:
    """The head whose histograms on the `new` atoms are nearest to the projections of these.

    `features` is [batch, width], and `probabilities` [batch, actions, atoms] is on the `old` atoms.
    """
    from scipy.optimize import minimize  # slow to import, and most runs never need it

    shares = (1 - np.abs(old[:, None] - new) / (new[1] - new[0])).clip(0)
    wanted = (1 - _TRACE) * probabilities @ shares + _TRACE / len(new)
    inputs = np.column_stack([features, np.ones(len(features))])
    # In whitened coordinates the fit takes a few dozen iterations.
    squares, axes = np.linalg.eigh(inputs.T @ inputs / len(inputs))
    whitening = axes / np.sqrt(squares.clip(0) + _RIDGE * squares.mean())
    inputs = inputs @ whitening

    def cross_entropy(flat: Array) -> tuple[float, Array]:
        found = softmax((inputs @ flat.reshape(len(axes), -1)).reshape(wanted.shape))
        gradient = inputs.T @ (found - wanted).reshape(len(inputs), -1) / len(inputs)
        return -float(np.vdot(wanted, np.log(found + 1e-300))) / len(inputs), gradient.ravel()

    logits = np.log(wanted) - np.log(wanted).mean(-1, keepdims=True)
    start = inputs.T @ logits.reshape(len(inputs), -1) / len(inputs)
    options = {"maxiter": _ITERATIONS}
    fit = minimize(cross_entropy, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    head = (whitening @ fit.x.reshape(start.shape)).astype(np.float32)
    return {"head.weight": head[:-1], "head.bias": head[-1]}
