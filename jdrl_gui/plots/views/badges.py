"""The method and the caveats of what is on screen, each as a few words and their explanation."""

from dataclasses import replace
from typing import NamedTuple

from jdrl_gui.base.conditioning import NEGLIGIBLE_TAIL
from jdrl_gui.laws.law import HINDSIGHT
from jdrl_gui.laws.wording import unseen_clause
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import doubt, own_values_note, shape_label
from jdrl_gui.plots.plot import shortened
from jdrl_gui.plots.provenance import (
    CRITIC_HIDDEN,
    DETERMINISTIC,
    NOT_CONVERGED,
    TRY_NOISE,
    caveats,
    unconverged,
)
from jdrl_gui.plots.views.returns.accuracy import shape_warning

_NAME_WIDTH = 150


class Badge(NamedTuple):
    label: str
    explanation: str
    warns: bool = False
    offer: str = ""
    """What a click on it gives in the window, such as the "critic", "noise" or "rollouts"."""


def badges(focus: Focus) -> list[Badge]:
    """In a comparison, a method or a warning that is only one run's begins with its name."""
    own = _of_one_run(focus)
    if focus.rival is None:
        return own
    rival = replace(focus.rival, showing=focus.showing) if focus.compares_two_fits else focus.rival
    theirs, (name, other) = _of_one_run(rival), focus.run_labels

    def named(badge: Badge, whose: str) -> Badge:
        return badge._replace(label=f"{shortened(whose, _NAME_WIDTH)}: {badge.label}")

    common = {each.label for each in own} & {each.label for each in theirs}
    mine = (
        named(x, name) if (x.warns or x is own[0]) and x.label not in common else x for x in own
    )
    others = (x for x in theirs if (x.warns or x is theirs[0]) and x.label not in common)
    return [*mine, *(named(x._replace(offer=""), other) for x in others)]


def _of_one_run(focus: Focus) -> list[Badge]:
    found, setup = [_method(focus), *assumptions(focus)], focus.snapshot.setup
    found += _steps_left(focus)
    if setup.understood:
        found.append(Badge("Import details", " ".join([setup.understood, *setup.notes])))
    for label, words in caveats(focus.snapshot, focus.branches).items():
        offers_noise = label == DETERMINISTIC and not setup.simulator.table
        found.append(Badge(label, words, True, "noise" if offers_noise else ""))
    return list(dict.fromkeys(found))


def assumptions(focus: Focus) -> list[Badge]:
    """What the drawn distribution rests on. These stay on a figure that has no footer."""
    law, found = focus.law, []
    if focus.is_terminal or focus.awaits_truth:
        return []
    if focus.is_hindsight:
        return [Badge("Hindsight", doubt(focus), warns=True)]
    if _is_unconverged(focus):
        found.append(Badge(NOT_CONVERGED, unconverged(focus.snapshot), warns=True))
    if focus.checked_in_hindsight:
        found.append(Badge("Rollouts not shown", HINDSIGHT, warns=True))
    if focus.own_values and not focus.critic:
        offer = "critic" if focus.snapshot.has_critic and not _is_for_critic(focus) else ""
        found.append(Badge(CRITIC_HIDDEN, own_values_note(focus), offer=offer))
    if focus.has_one_return:
        found.append(
            Badge("No randomness from here", f"{shape_label(focus)}. {TRY_NOISE}", offer="noise")
        )
    if focus.branches.changes_returns:
        words = "The Episode view and the state map show the policy without these changes."
        found.append(Badge(focus.branches.description.capitalize(), words, offer="options"))
    if focus.comparison and focus.first_actions is not None:
        words = "The compared policy also begins with this run's actions, and then plays its own."
        found.append(Badge("Same first actions", words))
    if shape := law.assumed_shape:
        words = f"Only means and covariances are known. The rest assumes a {shape} shape."
        found.append(Badge(f"{shape} shape assumed", words, warns=True))
    if not law.knows_dependence and len(focus.actions) > 1:
        words = "This agent learns each action's return separately, so it learns no correlations."
        found.append(Badge("Independence assumed", words, warns=True))
    if warning := shape_warning(focus):
        whose = "Gaussian" if focus.snapshot.setup.kind.iterates else "Learned"
        found.append(Badge(f"{whose} shape is inaccurate", warning.strip(" ⚠\u00a0"), warns=True))
    if law.has_sampled_means and (clause := unseen_clause(law.moment_samples)):
        words = f"Every interval rests on only {law.moment_samples:,} rollouts{clause}."
        found.append(Badge("Few rollouts", words, warns=True))
    if doubt(focus):
        label = "Limits on the rollouts"
        if focus.truth and (focus.truth.is_unchecked or focus.truth.overrules_table):
            label = "Table not checked" if focus.truth.is_unchecked else "Table disagrees"
        found.append(Badge(label, doubt(focus), warns=True))
    return found


def _is_unconverged(focus: Focus) -> bool:
    return focus.snapshot.is_unconverged and not focus.branches.changes_returns


def _is_for_critic(focus: Focus) -> bool:
    return focus.snapshot.setup.is_for_critic and not focus.branches.changes_returns


def _steps_left(focus: Focus) -> list[Badge]:
    """This explains why a state's mean here differs from its value on the map."""
    whole, left = focus.snapshot.setup.problem.horizon, focus.problem.horizon
    if not left or left == whole or focus.is_terminal or focus.law is not focus.truth:
        return []
    if focus.problem.gamma**left <= NEGLIGIBLE_TAIL:
        return []
    words = (
        f"These returns stop at the time limit of {whole:,} steps. The state map may show other "
        "values for this state, because it allows more steps."
    )
    return [Badge(f"{left:,} step{'s' if left > 1 else ''} left", words)]


def _method(focus: Focus) -> Badge:
    if focus.is_outdated:
        words = "The views show the previous actions until rollouts of the new ones arrive."
        return Badge("Out of date", words, warns=True)
    if _is_unconverged(focus):
        return Badge(NOT_CONVERGED, unconverged(focus.snapshot), warns=True)
    if focus.showing == "learned" and focus.snapshot.model.exact:
        return Badge("Exact moments", "The means and covariances are exact solutions.")
    if focus.showing == "learned":
        words = (
            "The plots show what the agent has learned, which may be wrong. The Check workspace "
            "compares it with exact values or a Monte Carlo estimate."
        )
        return Badge("Learned", words)
    if focus.truth is None:
        return Badge("Computing", "The policy's return distribution is being solved or sampled.")
    if focus.truth.is_unchecked:
        return Badge("From the table", f"{shape_label(focus)}.")
    if count := focus.truth.outcomes.count:
        label = f"Sampling: {count:,} rollouts" if focus.refining else "Monte Carlo estimate"
        means = " The means are exact." if focus.truth.has_exact_means else ""
        return Badge(label, f"{shape_label(focus)}.{means} Brackets hold 95% confidence intervals.")
    if focus.truth.is_certain:
        return Badge("Exact", f"{shape_label(focus)}.")
    return Badge(
        "Exact", f"Every outcome was enumerated, with its probability. {shape_label(focus)}."
    )
