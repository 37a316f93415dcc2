"""Figure 4 of Kaya, Ghasemi and Hashemi: the correlations at three moments of a game of Pong."""

import itertools
from dataclasses import replace

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.files import Cell
from jdrl_gui.base.numbers import fixed, number
from jdrl_gui.envs.atari.options import AtariOptions
from jdrl_gui.envs.atari.pong import FEATURES, PongObjects
from jdrl_gui.envs.atari.simulator import PONG_TWINS
from jdrl_gui.figures.layout import canvas_for
from jdrl_gui.laws.law import Law
from jdrl_gui.laws.moments import defined_mean
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Table
from jdrl_gui.plots.provenance import provenance
from jdrl_gui.plots.views.returns.correlation import correlation
from jdrl_gui.plots.views.states.frame import frame
from jdrl_gui.reproduce.result import Result
from jdrl_gui.runs.folders import open_snapshot
from jdrl_gui.runs.snapshot import Snapshot

RULE = (
    "Noncritical is the game's first step with the ball in play. Critical is the step, among those "
    "in a rally that the agent wins, at which the learned means lie furthest apart. Post-critical "
    "is three steps before that rally's point is scored."
)
_CELL = (300.0, 270.0)


def object_features(snapshot: Snapshot) -> dict[str, Array]:
    """Along the stored game, from RAM. They pick and label the steps, and the agent sees none."""
    episode, options = snapshot.episode, snapshot.setup.settings.env_args
    env = PongObjects(AtariOptions(**{name: options[name] for name in AtariOptions.fields()}))
    played = {"actions": episode.actions, "rewards": episode.rewards}
    states = env.codec.unpack(snapshot.simulator.codec.pack(episode.states) | played)
    return dict(zip(FEATURES, env.observe(states).T, strict=True))


def three_steps(snapshot: Snapshot, in_play: Array) -> dict[str, int]:
    """By `RULE`, which looks at no correlation."""
    episode = snapshot.episode
    points = np.flatnonzero(episode.rewards)
    next_point = points[np.searchsorted(points, np.arange(points[-1] + 1))]
    action_gaps = np.ptp(snapshot.model.means(episode.states[: len(next_point)]), axis=1)
    critical = int((action_gaps * (episode.rewards[next_point] > 0)).argmax())
    return {
        "noncritical": int(in_play.argmax()),
        "critical": critical,
        "post-critical": int(next_point[critical]) - 3,
    }


def rally(rollouts: int = 100) -> Result:
    snapshot, canvas = open_snapshot("example:pong-pixels"), canvas_for(_CELL)
    features = object_features(snapshot)
    plots, findings = [], [f"{provenance(snapshot)}.", RULE]
    rows: list[list[Cell]] = []
    for name, step in three_steps(snapshot, features["ball in play"] > 0).items():
        focus = Focus.at(snapshot, f"@{step}", rollouts=rollouts)
        assert focus.check is not None
        sampled, plain = focus.check.rollouts, replace(focus, rollouts=None)
        note = f"It has {rollouts} rollouts." + (
            " Hatched returns do not vary." if np.isnan(sampled.correlation).any().item() else ""
        )
        speed = features["ball x speed"][step]
        way = (
            f"The ball is going {'right' if speed > 0 else 'left'}."
            if speed
            else "This is the serve."
        )
        plots += [
            replace(frame(focus, canvas), title=f"{name.capitalize()}, step {step}", note=way),
            replace(correlation(plain, canvas), title="Learned", note=""),
            replace(
                correlation(plain, canvas, sampled.correlation),
                title="Monte Carlo estimate",
                note=note,
            ),
        ]
        findings.append(
            f"{name.capitalize()} (episode step {step}). Learned: {_summary(focus.law)}"
        )
        findings.append(f"  Monte Carlo: {_summary(sampled)}")
        if name == "noncritical":
            diagonal = [(np.abs(_pairs(each)) < 0.3).all() for each in (focus.law, sampled)]
        for pair in itertools.combinations(range(len(focus.actions)), 2):
            values = (focus.law.correlation, sampled.correlation, sampled.correlation_error)
            names = (snapshot.entries[action] for action in pair)
            rows.append([name, step, *names, *(each[pair] for each in values)])
    learned, true = ("appears" if each else "does not appear" for each in diagonal)
    findings.append(
        "The paper's nearly diagonal matrix at the start, taken as every correlation within ±0.3, "
        f"{learned} in the learned distribution and {true} in the rollouts."
    )
    header = ["state", "step", "action", "other action", "learned", "sampled", "standard error"]
    return Result(plots, Table(header, rows), findings, columns=3, cell=_CELL)


def _pairs(law: Law) -> Array:
    return law.correlation[np.triu_indices(len(law.mean), 1)]


def _summary(law: Law) -> str:
    twins = np.array(
        [pair in PONG_TWINS for pair in itertools.combinations(range(len(law.mean)), 2)]
    )
    alike, others = (fixed(defined_mean(_pairs(law)[each]), 2) for each in (twins, ~twins))
    return (
        f"the pairs that differ only in FIRE average {alike} and the others {others}; "
        f"the means span {number(float(np.ptp(law.mean)), 2)}."
    )
