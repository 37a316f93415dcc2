"""The difference between two actions' returns, beside what independence would predict."""

from functools import partial

from jdrl_gui.base.numbers import number, percent
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.wording import probability_text
from jdrl_gui.plots.findings import contest
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import joint_label, learned_label, second_law
from jdrl_gui.plots.plot import Canvas, Key, Plot, vertical
from jdrl_gui.plots.view import A_CHOICE, TRUTH_FOUND, TWO_ACTIONS, View
from jdrl_gui.plots.views.returns.accuracy import shape_warning
from jdrl_gui.plots.views.returns.densities import Densities, probabilities_up_to


def gap(focus: Focus, canvas: Canvas) -> Plot:
    (first, second), law = focus.pair_names, focus.law
    joint, (label, other) = law.gap(*focus.pair), second_law(focus)
    wins, ties, losses = (probability_text(joint, each) for each in joint.odds)
    near = f" (within {number(joint.tolerance, 1)})" if joint.tolerance else ""
    clauses = [f"{first} wins {wins}, ties {ties}{near}, loses {losses}"]
    about = "about " if joint.samples else ""
    laws, keys = {"the gap if independent": joint}, [Key("if independent", "accent")]
    if law.knows_dependence:
        laws, keys = {"the gap": joint}, [Key("joint" if other is None else _own(focus), "accent")]
    if other:
        laws[f"the gap ({label})"] = theirs = other.gap(*focus.pair)
        keys.append(Key(label, "muted", "dashed"))
        clauses.append(f"{label} {_briefly(theirs)}")
    elif law.knows_dependence:
        laws["the gap if independent"], odds = law.independent_gap(*focus.pair)
        keys.append(Key("if independent", "muted", "dashed"))
        clauses.append(f"if independent {about}{' / '.join(map(percent, odds))}")
    sampled = {"the gap": focus.check.rollouts.gap(*focus.pair)} if focus.check else {}
    clauses += [f"sampled {_briefly(each)}" for each in sampled.values()]
    curves = Densities(laws, sampled, focus.framing.gap, canvas, [vertical(0.0, (0, 1), "rule")])
    for name in sampled:
        curves.add_histogram(name, "ink")
    for name in list(laws)[1:]:
        curves.add(name, "muted", dashed=True, nudge=3)
    curves.add(next(iter(laws)), "accent", filled=not sampled)
    if not focus.passing:
        least, most = map(percent, law.ranges(*focus.pair).wins)
        clauses.append(f"under any coupling it wins {about}{least} to {most}")
    basis = joint_label(focus)
    if law.assumed_shape and joint.std > 0 and joint.mean != 0:
        basis = f"{law.assumed_shape} shape assumed; with any, {_cantelli(joint)}"
    terms = (f"({each})" if "=" in each else each for each in (first, second))
    axis, note = f"return of {' − '.join(terms)}", f"{'; '.join(clauses)}. {basis}."
    note += shape_warning(focus)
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
    if focus.law is not focus.truth:
        return learned_label(focus)
    if focus.snapshot.is_unconverged and not focus.is_rebranched:
        return "not converged"
    return "Monte Carlo" if focus.law.shape_error else "exact"


def _briefly(gap: Distribution) -> str:
    return " / ".join(probability_text(gap, each) for each in gap.odds)


def _cantelli(gap: Distribution) -> str:
    """What the mean and the variance alone prove about P(gap > 0), rounded outwards."""
    share = int(100 * gap.mean**2 / (gap.mean**2 + gap.variance))
    return f"it wins ≥ {share}%" if gap.mean > 0 else f"it wins ≤ {100 - share}%"


VIEW = View(
    "gap",
    "Gap",
    "The first action's return minus the second's. It wins to the right of 0, ties at 0, and loses "
    "to the left. The dashed curve ignores the correlation, and is wider when that is positive.",
    gap,
    needs=[TWO_ACTIONS, A_CHOICE, TRUTH_FOUND],
)
