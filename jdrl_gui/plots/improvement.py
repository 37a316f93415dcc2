"""What a run of `improve` has found, as sentences and as JSON."""

import math
from typing import Any

from jdrl_gui.base.numbers import number, percent
from jdrl_gui.improving.model import ImprovedModel
from jdrl_gui.improving.outcome import Figure, Outcome, level
from jdrl_gui.improving.settings import Objective
from jdrl_gui.laws.wording import with_interval
from jdrl_gui.runs.snapshot import Snapshot


def outcome_of(snapshot: Snapshot) -> Outcome | None:
    return snapshot.model.outcome if isinstance(snapshot.model, ImprovedModel) else None


def claim(found: Outcome) -> str:
    """It has no interval until the final episodes, as the earlier ones chose the policy."""
    what, count = found.objective.label, f"{len(found.returns):,} fresh paired episodes"
    if found.is_improved:
        old, new = (number(each.value, 4) for each in found.levels)
        gain = with_interval(*found.gain)
        return f"The {what} rose from {old} to {new}: a gain of {gain} over {count}."
    if found.is_final and found.accepted:
        return (
            f"No better policy was found, so the original is kept. The best candidate's gain in "
            f"{what} was {with_interval(*found.gain)} over {count}."
        )
    if found.is_final:
        return (
            f"No better policy was found, so the original is kept. No round beat its {what} of "
            f"{with_interval(*found.levels[0])}."
        )
    if not found.rounds:
        return "The first round of rollouts is under way."
    rounds = f"{found.accepted} of {found.rounds} round{'s' if found.rounds > 1 else ''} accepted"
    if not found.accepted:
        return f"{rounds} so far."
    gain = number(found.gain.value)
    return f"{rounds} so far, for a gain in {what} of about {gain}, which is not yet confirmed."


def details(found: Outcome) -> list[str]:
    """Further sentences, on the mean, the changes and the pairing."""
    said = []
    if found.is_improved and found.objective.is_cvar:
        value, (low, high) = found.mean_gain
        given_up = f"That gave up {with_interval(-value, (-high, -low))} of the mean return."
        risen = f"The mean return rose too, by {with_interval(value, (low, high))}."
        said.append(given_up if value < 0 else risen)
    if not found.keeps_the_original:
        share = percent(found.changes.mean())
        said.append(f"The new policy takes a different action on about {share} of its steps.")
    return [*said, pairing(found)] if found.rollouts else said


def pairing(found: Outcome) -> str:
    played = f"The search played {found.rollouts:,} rollouts of at most {found.horizon:,} steps."
    if (saved := found.rollouts_saved) is None:
        return played
    if saved <= 0:
        return f"{played} Common random numbers did not reduce the variance."
    return (
        f"{played} Without common random numbers, it would have needed about "
        f"{number(found.variance_ratio, 2)} times as many for the same precision."
    )


def improvement_json(found: Outcome) -> dict[str, Any]:
    """Its figures are `null` until the final episodes have been played."""
    figures: dict[str, Figure | None] = dict.fromkeys(
        ("original", "candidate", "gain", "original_mean", "candidate_mean", "mean_gain")
    )
    if found.is_final:
        means = (level(Objective(), each) for each in found.returns.T)
        known = *found.levels, found.gain, *means, found.mean_gain
        figures = dict(zip(figures, known, strict=True))
    report: dict[str, Any] = {
        "objective": str(found.objective),
        "finished": found.is_final,
        "improved": found.is_improved,
        "episodes": len(found.returns) if found.is_final else None,
    }
    for name, each in figures.items():
        report[name] = each and float(each.value)
        report[f"{name}_interval"] = each and [
            x if math.isfinite(x) else None for x in each.interval
        ]
    return report | {
        "rounds": found.rounds,
        "accepted_rounds": found.accepted,
        "changed_share": 0.0 if found.keeps_the_original else float(found.changes.mean()),
        "rollouts": found.rollouts,
        "rollout_horizon": found.horizon,
        "variance_ratio": found.variance_ratio or None,
        "rollouts_saved": found.rollouts_saved,
    }
