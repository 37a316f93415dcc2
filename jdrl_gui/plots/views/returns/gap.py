"""The difference between two actions' returns, beside what independence would predict."""

from functools import partial

from jdrl_gui.base.numbers import number, percent
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.law import Law
from jdrl_gui.laws.wording import probability_text
from jdrl_gui.plots.findings import contest
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import (
    brief_label,
    further_laws,
    joint_label,
    learned_label,
    run_label,
    shape_labels,
    truth_label,
)
from jdrl_gui.plots.plot import Canvas, Key, Plot, vertical
from jdrl_gui.plots.view import A_CHOICE, TRUTH_FOUND, TWO_ACTIONS, View
from jdrl_gui.plots.views.returns.accuracy import GAP, shape_warnings
from jdrl_gui.plots.views.returns.densities import Densities, probabilities_up_to


def gap(focus: Focus, canvas: Canvas) -> Plot:
    (first, second), law = focus.pair_names, focus.law
    joint, further = law.gap(*focus.pair), further_laws(focus)
    wins, ties, losses = (probability_text(joint, each) for each in joint.odds)
    near = f" (within {number(joint.tolerance, 1)})" if joint.tolerance else ""
    said = [f"{first} wins {wins}, ties {ties}{near} and loses {losses}."]
    about = "about " if joint.samples else ""
    laws, keys = {"the gap if independent": joint}, [Key("if independent", "accent")]
    if law.knows_dependence:
        laws, keys = {"the gap": joint}, [Key(_own(focus) if further else "joint", "accent")]
    if focus.rival:
        own = run_label(focus, focus.run_labels[0])
        keys, said = [Key(_if_independent(own, law), "accent")], [f"{own}: {said[0]}"]
    for label, other, style in further:
        label = _if_independent(label, other)
        laws[f"the gap ({label})"] = theirs = other.gap(*focus.pair)
        keys.append(Key(label, "muted", style))
        said.append(f"{label if focus.rival else label[0].upper() + label[1:]}: {_odds(theirs)}.")
    if law.knows_dependence and not further:
        laws["the gap if independent"], odds = law.independent_gap(*focus.pair)
        keys.append(Key("if independent", "muted", "dashed"))
        won, lost = percent(odds.wins), percent(odds.losses)
        said.append(f"If independent, it would win {about}{won} and lose {lost}.")
    sampled = {"the gap": focus.check.rollouts.gap(*focus.pair)} if focus.check else {}
    if focus.check:
        said.append(f"In {focus.check.label(focus.snapshot.step)}, {_odds(sampled['the gap'])}.")
    curves = Densities(laws, sampled, focus.framing.gap, canvas, [vertical(0.0, (0, 1), "rule")])
    for name in sampled:
        curves.add_histogram(name, "ink")
    curves.add(next(iter(laws)), "accent", "pale" if further else "line", filled=not sampled)
    for place, (name, key) in enumerate(zip(list(laws)[1:], keys[1:], strict=True), 1):
        curves.add(name, "muted", key.style, nudge=3 * place)
    if not (focus.passing or focus.rival or canvas.is_cramped):
        least, most = map(percent, law.ranges(*focus.pair).wins)
        said.append(f"Under any coupling it wins {about}{least} to {most}.")
    basis = shape_labels(focus, brief_label if canvas.is_cramped else joint_label)
    if law.assumed_shape and joint.std > 0 and joint.mean != 0 and not focus.rival:
        basis = f"A {law.assumed_shape} shape is assumed. With any shape, {_cantelli(joint)}."
    terms = (f"({each})" if "=" in each else each for each in (first, second))
    axis, note = f"return of {' − '.join(terms)}", " ".join([*said, basis])
    note += shape_warnings(focus, GAP)
    if not canvas.live:  # the window has it above the views
        note = f"{contest(focus)} {note}".lstrip()
    return Plot(
        VIEW.title,
        curves.chart(axis),
        lambda: curves.table(axis),
        note,
        keys,
        readout=partial(probabilities_up_to, laws, focus.framing.gap),
    )


def _own(focus: Focus) -> str:
    return truth_label(focus) if focus.law is focus.truth else learned_label(focus)


def _if_independent(label: str, law: Law) -> str:
    return label if law.knows_dependence else f"{label}, if independent"


def _odds(gap: Distribution) -> str:
    wins, _, losses = (probability_text(gap, each) for each in gap.odds)
    return f"it wins {wins} and loses {losses}"


def _cantelli(gap: Distribution) -> str:
    """What the mean and the variance alone prove about P(gap > 0), rounded outwards."""
    share = int(100 * gap.mean**2 / (gap.mean**2 + gap.variance))
    return f"it wins ≥ {share}%" if gap.mean > 0 else f"it wins ≤ {100 - share}%"


VIEW = View(
    "gap",
    "Gap",
    "The gap is the first action's return minus the second's. The first action wins to the right "
    "of 0, ties at 0, and loses to the left. The dashed curve ignores the correlation, and is "
    "wider when that is positive.",
    gap,
    needs=[TWO_ACTIONS, A_CHOICE, TRUTH_FOUND],
    splits=False,
)
