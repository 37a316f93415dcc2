"""`draws.normal` for compiled code."""

from typing import Any

import numba
from llvmlite import binding
from numba.extending import get_cython_function_address

from jdrl_gui.base.compiling import compiled

# By name and not by address, so that its callers can be cached.
binding.add_symbol(
    "jdrl_ndtri", get_cython_function_address("scipy.special.cython_special", "ndtri")
)
_ndtri: Any = numba.types.ExternalFunction("jdrl_ndtri", numba.float64(numba.float64, numba.intc))


@compiled()
def normal(uniform: float) -> float:
    return float(_ndtri(max(uniform, 1e-17), 0))
