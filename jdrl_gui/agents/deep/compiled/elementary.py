"""exp and erf in plain float32 arithmetic, which vectorises where calls to libm do not."""

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import LOOSE, compiled, subroutine

f4 = np.float32


@compiled(inlined=True, fastmath={"contract"})
def decay(x: np.float32) -> np.float32:
    """exp(−x) for x ≥ 0, to 4e-6 of itself until it is negligible: a series, to the 32nd power."""
    y = min(x, f4(50)) * f4(-1 / 32)
    tail = f4(1 / 120) + y * (f4(1 / 720) + y * (f4(1 / 5040) + y * f4(1 / 40320)))
    less_one = y * (f4(1) + y * (f4(1 / 2) + y * (f4(1 / 6) + y * (f4(1 / 24) + y * tail))))
    less_one *= less_one + f4(2)  # squared apart from its 1, so that small x keeps its digits
    less_one *= less_one + f4(2)
    power = less_one + f4(1)
    power *= power
    power *= power
    return power * power


@compiled(inlined=True, fastmath={"contract"})
def erf(z: np.float32, bell: np.float32) -> np.float32:
    """Given `bell`, exp(−z²). Abramowitz and Stegun's 7.1.26, which is right to 1.5e-7."""
    t = f4(1) / (f4(1) + f4(0.3275911) * abs(z))
    tail = f4(1.421413741) + t * (f4(-1.453152027) + t * f4(1.061405429))
    size = f4(1) - bell * t * (f4(0.254829592) + t * (f4(-0.284496736) + t * tail))
    return size if z > 0 else -size


@subroutine(inlined=True, fastmath=LOOSE)
def softmax(logits: Array, out: Array) -> float:
    """Fill `out` with the probabilities, and return the log-sum-exp of the logits."""
    most, total = logits[0], f4(0)
    for k in range(len(logits)):
        most = max(most, logits[k])
    for k in range(len(logits)):
        out[k] = decay(most - logits[k])
        total += out[k]
    for k in range(len(logits)):
        out[k] /= total
    return float(most + np.log(total))
