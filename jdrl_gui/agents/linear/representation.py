"""The features that a run's settings name."""

from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.linear.settings import StreamSettings
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs import features
from jdrl_gui.envs.features import Features
from jdrl_gui.envs.simulator import Simulator

MOST_FEATURES = 200_000
MOST_DIMENSIONS = 6


class Representation(NamedTuple):
    value: Features
    second: Features
    """For the variance, the higher moments and the histogram."""
    tabular: bool

    @classmethod
    def of(cls, env: Simulator, settings: StreamSettings) -> "Representation":
        kind: str = settings.features
        if kind == "auto":
            kind = "tabular" if env.table else "rbf" if env.space.size <= 2 else "tiles"
        second = getattr(settings, "variance_features", "auto").replace("auto", kind)
        value = _features(env, kind, settings.resolution, degree=1)
        same = second == kind != "tamar"
        return cls(
            value,
            value if same else _features(env, second, settings.resolution, degree=2),
            kind == second == "tabular",
        )


def _features(env: Simulator, kind: str, resolution: int | None, degree: int) -> Features:
    space = env.space
    if kind in ("tabular", "tamar"):
        if env.table is None:
            raise JdrlError(f"{kind} features need a finite environment. Choose rbf or tiles.")
        return (
            features.tabular(space.size)
            if kind == "tabular"
            else features.tamar(space.size, degree)
        )

    if env.table:
        shape = (space.rows, space.size // space.rows) if space.rows > 1 else (space.size,)
        dimensions, usual = len(shape), min(max(max(shape) // 2, 2), 30)

        def place(states: Array) -> Array:
            cells: Array = np.column_stack(np.unravel_index(states, shape))
            return np.asarray(cells / np.maximum(np.array(shape) - 1, 1))

    elif 0 < len(space.dimensions) <= (4 if kind == "rbf" else MOST_DIMENSIONS):
        dimensions, place = space.size, space.unit
        usual = (30 if kind == "rbf" else 12) if dimensions <= 2 else 6 if dimensions <= 4 else 5
    else:
        raise JdrlError(
            "Linear learners need a finite environment, or a built-in one whose states are at most "
            f"{MOST_DIMENSIONS} numbers (4 for rbf). Use the joint-gmm or c51 agent."
        )
    made = (features.radial if kind == "rbf" else features.tiles)(dimensions, resolution or usual)
    if made.size > MOST_FEATURES:
        raise JdrlError(
            f"These settings give {made.size:,} features, and the limit is {MOST_FEATURES:,}. "
            "Lower resolution."
        )
    return made.after(place)
