"""The learners that torch differentiates: the definition of each loss, on any device."""

from jdrl_gui.base.machine.libraries import preload_torch

preload_torch()
