"""Each action's return by itself: all that an ordinary distributional agent would know."""

from functools import partial

import numpy as np

from jdrl_gui.base.numbers import number
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import further_laws, shape_labels, style_keys
from jdrl_gui.plots.plot import Canvas, Line, Markers, Plot, Table
from jdrl_gui.plots.view import TRUTH_FOUND, View
from jdrl_gui.plots.views.returns.accuracy import MARGINALS, shape_warnings
from jdrl_gui.plots.views.returns.critic import critic_keys, critic_marks, true_value
from jdrl_gui.plots.views.returns.densities import Densities, probabilities_up_to
from jdrl_gui.plots.views.returns.fits import fits

_MOST_CURVES = 8


def marginals(focus: Focus, canvas: Canvas) -> Plot:
    if found := (focus.overlay or focus.law).fits:
        return fits(focus, canvas, found)
    names, check, pair = focus.actions, focus.check, list(dict.fromkeys(focus.pair))
    laws = {names[action]: focus.law.marginal(action) for action in focus.available}
    sampled = {names[action]: check.rollouts.marginal(action) for action in pair} if check else {}
    further = further_laws(focus)
    seconds = {f"{names[each]} ({x.label})": (x, each) for x in further for each in pair}
    crowded = further or len(focus.available) > _MOST_CURVES
    others = [each for each in focus.available if each not in pair and not crowded]
    laws |= {name: x.law.marginal(each) for name, (x, each) in seconds.items()}
    drawn = {name: laws[name] for name in (*(names[each] for each in pair + others), *seconds)}
    curves = Densities(drawn, sampled, focus.framing.returns, canvas)
    for each in pair if check else ():
        curves.add_histogram(names[each], f"action:{each}")
    for place, each in enumerate(pair):
        style = "pale" if further else "line"
        curves.add(names[each], f"action:{each}", style, filled=not check, nudge=3 * place)
    # The others go on top, broken, so that one that coincides with the pair still shows.
    broken = {name: (each, x.style) for name, (x, each) in seconds.items()}
    broken |= {names[each]: (each, "dashed") for each in others}
    for name, (each, style) in broken.items():
        curves.add(name, f"action:{each}", style, nudge=9)
    keys = [
        key._replace(style="dashed") if each in others else key
        for each, key in enumerate(focus.action_keys)
        if each in pair + others
    ]
    keys += style_keys(focus)
    note = shape_labels(focus)
    note += f" The bars are {check.label(focus.snapshot.step)}." if check else ""
    if focus.law is focus.learned and (exact := focus.exact):
        note += " The lines at the top are the exact mean ± SD."
        for action, height in zip(pair, (1.12, 1.05), strict=False):
            ends, colour = (
                exact.mean[action] + exact.std[action] * np.array([-1, 1]),
                f"action:{action}",
            )
            curves.lines.append(Line(ends, np.full(2, height), colour))
            curves.markers.append(Markers(exact.mean[[action]], np.array([height]), colour, 5))
    lines, markers = critic_marks(focus, 1.1)
    curves.lines += lines
    curves.markers += markers
    keys += critic_keys(focus)
    if focus.critic and not focus.critic.per_action:
        own, value = number(focus.critic.mean[0]), true_value(focus)
        note += f" The critic predicts {own}, and the mean is {value}."
    curves.add_threshold(focus)
    note += shape_warnings(focus, MARGINALS)

    def table() -> Table:
        return Densities(laws, sampled, focus.framing.returns, canvas).table("return")

    return Plot(
        VIEW.title,
        curves.chart("return"),
        table,
        note,
        keys,
        readout=partial(probabilities_up_to, drawn, focus.framing.returns),
    )


VIEW = View(
    "marginals",
    "Marginals",
    "Each curve is the distribution of one action's return. This is all that an ordinary "
    "distributional agent knows: it cannot tell whether two overlapping curves rise and fall "
    "together. A stem is a value that occurs with the probability written on it. Beside a curve "
    "it also gets a bar, so that equal areas are equal probabilities. Stems at one value stand "
    "side by side.",
    marginals,
    needs=[TRUTH_FOUND],
    splits=False,
)
