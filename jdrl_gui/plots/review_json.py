"""A review as strict JSON, with the command that estimates each mistake's gain again."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jdrl_gui.analysis.reviewing.groups import groups_of
from jdrl_gui.analysis.reviewing.records import (
    Estimate,
    ListedEpisode,
    Mistake,
    ReviewedEpisode,
    StoredAction,
)
from jdrl_gui.analysis.reviewing.review import Review
from jdrl_gui.base.messages import command_line
from jdrl_gui.plots import review_text
from jdrl_gui.plots.report import strict
from jdrl_gui.runs.source_flags import trust_flags


def saved_at(review: Review, location: str) -> list[str]:
    """The words with which a command opens the review that is saved there."""
    name = f"./{location}" if location.startswith("-") else location
    return [name, *trust_flags(review.snapshot.setup)]


def mistake_command(review: Review, mistake: Mistake, opening: Sequence[str]) -> str:
    """`opening` is a PATH and its flags, which give the policy at the review's discount."""
    words = ["jdrl", "inspect", *opening, "--episode", mistake.seed, "--state", f"@{mistake.step}"]
    if vectors := review.snapshot.simulator.vector_actions:
        words.append(f"--action={vectors.text(np.array(mistake.better_action))}")
    words += ["--hold", mistake.hold, "--hold-others"] if mistake.hold > 1 else ["--hold-others"]
    if noise := review.findings.action_noise:
        words += ["--action-noise", noise]
    if (mistake.rollouts or 0) > 1:
        words += ["--rollouts", mistake.rollouts]
    return command_line(words)


def review_json(review: Review, opening: Sequence[str] | None) -> dict[str, Any]:
    """With no `opening`, the mistakes have no commands."""
    snapshot, findings = review.snapshot, review.findings
    space, ranks = snapshot.simulator.plain.space, {id(x): n for n, x in enumerate(review.mistakes)}
    return {
        "warning": snapshot.setup.lineage.shortfall or None,
        "finding": review_text.headline(review),
        **snapshot.setup.settings.model_dump(include={"env", "policy", "gamma"}),
        "horizon": snapshot.problem.horizon,
        "action_noise": findings.action_noise,
        "caveat": " ".join(review_text.remarks(review)) or None,
        "settings": review.settings.model_dump(),
        "complete": review.is_complete,
        "failure_rule": review.rule.model_dump() | {"text": review_text.rule_text(review)},
        **_figure("mean_return", review.mean_return if findings.episodes else None),
        **_figure("failure_rate", review.failure_rate),
        "worst_episodes": [_episode(review, each) for each in review.worst],
        "mistakes": [_mistake(review, each, opening) for each in review.mistakes],
        "groups": [
            {
                "text": review_text.group_text(review, group),
                "mistakes": [ranks[id(each)] for each in group.mistakes],
                "ranges": [each._asdict() for each in group.ranges],
                "share_of_steps": group.share,
            }
            for group in groups_of(review)
        ],
        "coverage": review_text.missed_text(review),
        "observation_names": None if space.has_images else list(space.labels),
        "own_gamma": findings.own_gamma,
        "reviewed_episodes": [_reviewed(review, each) for each in findings.reviewed],
        "episodes": [_episode(review, each) for each in findings.episodes],
    }


def _figure(name: str, found: Estimate | None) -> dict[str, Any]:
    return {
        name: found and strict(found.value),
        f"{name}_interval": found and strict(np.array(found.interval)),
    }


def _episode(review: Review, listed: ListedEpisode) -> dict[str, Any]:
    return {
        **listed.model_dump(include={"episode", "seed"}),
        "return": listed.total,
        **listed.model_dump(include={"length", "ending"}),
        "failed": None if review.failed is None else bool(review.failed[listed.episode]),
    }


def _action(review: Review, name: str, action: StoredAction) -> dict[str, Any]:
    """As the environment's `step` takes it, and its name if it has one."""
    env = review.snapshot.simulator
    if isinstance(action, int):
        values = env.raw.action_values[action]
        return {
            name: values if values[1:] else values[0],
            f"{name}_name": env.action_labels[action],
        }
    whole = env.vector_actions and env.vector_actions.whole
    return {name: list(map(int if whole else float, action)), f"{name}_name": None}


def _mistake(review: Review, mistake: Mistake, opening: Sequence[str] | None) -> dict[str, Any]:
    before, after = mistake.failure or (None, None)
    return {
        **mistake.model_dump(include={"episode", "seed", "step"}),
        "observation": None if mistake.observation is None else list(mistake.observation),
        **_action(review, "action", mistake.action),
        **_action(review, "better_action", mistake.better_action),
        "hold": mistake.hold,
        **_figure("gain", mistake.gain),
        "rollouts": mistake.rollouts,
        **_figure("failure_as_played", before),
        **_figure("failure_with_the_fix", after),
        **_figure("failure_change", mistake.failure_change),
        "parts": {name: _figure("gain", each) for name, each in mistake.parts.items()},
        "text": review_text.mistake_text(review, mistake),
        "command": None if opening is None else mistake_command(review, mistake, opening),
    }


def _reviewed(review: Review, found: ReviewedEpisode) -> dict[str, Any]:
    return {
        "episode": found.episode,
        "seed": review.findings.episodes[found.episode].seed,
        "text": review_text.split_text(review, found.episode),
        "searched": found.is_searched,
        **found.model_dump(include={"steps_tried", "steps_in_hindsight"}),
        "could_miss": strict(found.could_miss),
        "curve": [
            {
                "step": each.step,
                **_figure("expected_return", each.expected),
                **_figure("failure_probability", each.failure),
            }
            for each in found.curve
        ],
        "own_values": list(map(list, found.own_values)),
        "value": found.value,
        "regret": None if found.regret is None else list(found.regret),
        "luck": None if found.luck is None else list(found.luck),
    }
