"""How far DVTD's and VTD's fixed points lie from the true variance, for every λ and λ̄."""

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import number
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import (
    Axis,
    Canvas,
    Chart,
    ColourScale,
    Key,
    Markers,
    Plot,
    Table,
    levels,
)
from jdrl_gui.plots.view import Need, View

_LIMITS = (-0.025, 1.025)


def fixed_points(focus: Focus, canvas: Canvas) -> list[Plot]:
    study, setup = focus.snapshot.model.study, focus.snapshot.setup
    assert study is not None
    maps, (across, up) = study.error_maps, study.map_settings
    limits = 0.0, float(np.max([each.values for each in maps]))
    x, y = (np.array([setup.settings.settings[name]]) for name in (across, up))
    x_axis, y_axis = (
        Axis(setup.kind.settings.fields()[name].title or name, _LIMITS) for name in (across, up)
    )
    here = Markers(x, y, "accent", 10, "paper")

    def table() -> Table:
        steps = np.linspace(0, 1, len(maps[0].values))
        places = (across, np.tile(steps, len(steps))), (up, steps.repeat(len(steps)))
        return Table.of(
            [*places, *((f"{each.learner} RMSVE", each.values.ravel()) for each in maps)]
        )

    def plot(label: str, errors: Array) -> Plot:
        image = canvas.theme.height(levels(errors, limits))
        return Plot(
            f"{label}'s fixed point",
            Chart(x_axis, y_axis, (), [here], image, smooth=False),
            table,
            f"Its variance is off by {number(errors.min())} to {number(errors.max())}.",
            keys=[Key("this run", "accent", "dot")],
            scale=ColourScale("RMS error", limits, canvas.theme.height),
        )

    return [plot(each.label, each.values) for each in maps]


VIEW = View(
    "fixed-points",
    "Fixed points",
    "This shows how far each learner's fixed point is from the exact variance, for every pair of "
    "trace decays. Both maps have one scale.",
    fixed_points,
    needs=[
        Need(
            lambda focus: (study := focus.snapshot.model.study) and study.error_maps,
            "This map is for DVTD and VTD with features that are not tabular, on a finite "
            "environment of at most 500 states. With tabular features every fixed point is the "
            "exact variance.",
            lasting=True,
        )
    ],
)
