"""A state's return as each method sees it: fitted to moments, as a histogram, and sampled."""

from jdrl_gui.laws.law import Fits
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import further_laws, shape_label, shape_labels
from jdrl_gui.plots.plot import Canvas, Key, Plot
from jdrl_gui.plots.views.returns.accuracy import MARGINALS, shape_warnings
from jdrl_gui.plots.views.returns.densities import Densities

# Each as the learner that supplies it has it in the other views.
_COLOURS = {"skew-normal": "action:3", "C51": "action:2"}


def fits(focus: Focus, canvas: Canvas, found: Fits) -> Plot:
    laws = {
        name: (each, _COLOURS.get(name, f"action:{index}"))
        for index, (name, each) in enumerate(found.distributions.items())
    }
    note = f"{found.note or shape_label(focus)}."
    true = "Monte Carlo" if focus.law.shape_error else "exact" if focus.for_the_eye else "true"
    if focus.overlay:
        laws, note = {true: (focus.law.marginal(0), "muted"), **laws}, f"{shape_label(focus)}."
    styles = {}
    if focus.rival:
        laws = {f"{focus.run_labels[0]}: {name}": each for name, each in laws.items()}
        true, note = f"{focus.run_labels[0]}: {true}", shape_labels(focus)
        for label, law, style in further_laws(focus)[bool(focus.overlay) :]:
            laws[label], styles[label] = (law.marginal(0), "ink"), style
    sampled = {"the return": focus.check.rollouts.marginal(0)} if focus.check else {}

    distributions = {name: each for name, (each, _) in laws.items()}
    curves = Densities(distributions, sampled, focus.framing.returns, canvas)
    for name in sampled:
        curves.add_histogram(name, "muted")
    for name, (_, colour) in laws.items():
        curves.add(name, colour, styles.get(name, "line"), filled=name == true)
    keys = [Key(name, colour, styles.get(name, "line")) for name, (_, colour) in laws.items()]
    if focus.check:
        note += f" The bars are {focus.check.label(focus.snapshot.step)}."
    curves.add_threshold(focus)
    note += shape_warnings(focus, MARGINALS)
    return Plot("Return", curves.chart("return"), lambda: curves.table("return"), note, keys)
