"""A review as one HTML file, which needs no network and runs no script."""

import base64
import math
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from jdrl_gui.analysis.reviewing.groups import groups_of, repeats_of
from jdrl_gui.analysis.reviewing.records import Mistake
from jdrl_gui.analysis.reviewing.review import Review
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import RESOURCES, write_atomically
from jdrl_gui.base.messages import command_line
from jdrl_gui.base.numbers import number
from jdrl_gui.base.private_paths import hidden
from jdrl_gui.base.version import __version__
from jdrl_gui.base.waiting import stage
from jdrl_gui.envs.playing import LONGEST_EPISODE
from jdrl_gui.figures.export import picture
from jdrl_gui.figures.look import Look
from jdrl_gui.plots import review_text
from jdrl_gui.plots.choices import Reviewing, Why
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas
from jdrl_gui.plots.review_json import mistake_command, saved_at
from jdrl_gui.plots.view import USUAL_CELL, View
from jdrl_gui.plots.views.reviewing import episodes, evaluation, mistake, replay

MOST_PICTURED = 5
_HALF, _STRIP = (300.0, 205.0), (600.0, 260.0)
_MOST_UNEXPLAINED, _MOST_EPISODES, _MOST_FEATURES, _DPI = 3, 50, 24, 170


class Figure(NamedTuple):
    source: str
    """A data URI, or "" if it could not be drawn. The caption then says why."""
    title: str
    caption: str


def write_report(review: Review, path: Path, location: str) -> None:
    """`location` is where its commands find the saved review."""
    import jinja2  # slow to import

    template = jinja2.Template(
        (RESOURCES / "reports" / "review.html").read_text(encoding="utf-8"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    text = template.render(_contents(review, saved_at(review, location)))
    write_atomically(path, text.encode(errors="replace"))


def _contents(review: Review, opening: list[str]) -> dict[str, Any]:
    snapshot, setup = review.snapshot, review.snapshot.setup
    focus = replace(Focus.of(snapshot), reviewing=Reviewing(review))
    repeats = repeats_of(review)
    ranks = {id(review.mistakes[first]): first + 1 for first, *_ in repeats}
    traced: set[int] = set()
    unexplained = [x.episode for x in review.findings.reviewed if x.is_searched and not x.mistakes]
    return {
        "title": review_text.subject_text(review),
        "terms": review_text.terms_text(review),
        "warning": setup.lineage.shortfall,
        "caveats": review_text.remarks(review),
        "headline": review_text.headline(review),
        "rule": review_text.rule_text(review),
        "missed": review_text.missed_text(review),
        "resume": None if review.is_complete else command_line(["jdrl", "review", *opening]),
        "open": command_line(["jdrl", "app", *opening]),
        "returns": _figure(focus, episodes.VIEW),
        "groups": [
            (
                review_text.group_text(review, x),
                [ranks[id(y)] for y in x.mistakes if id(y) in ranks],
            )
            for x in groups_of(review)
        ],
        "mistakes": [
            {
                "figures": _figures(focus, review, same[0], traced)
                if place < MOST_PICTURED
                else [],
                "cases": [_mistake(review, index, opening) for index in same],
            }
            for place, same in enumerate(repeats)
        ],
        "clipped": snapshot.simulator.reward_limit < math.inf,
        "unexplained": [
            _figure(replace(focus, reviewing=Reviewing(review, x, None, False)), _curves(review))
            for x in unexplained[:_MOST_UNEXPLAINED]
        ],
        "worst": review_text.worst_rows(review, _MOST_EPISODES),
        "more_episodes": max(len(review.worst) - _MOST_EPISODES, 0),
        "version": __version__,
    }


def _figures(focus: Focus, review: Review, index: int, traced: set[int]) -> list[Figure]:
    """Of one mistake. `traced` gathers the episodes whose curves have been drawn."""
    episode = review.mistakes[index].episode
    focus = replace(focus, reviewing=Reviewing(review, episode, index, False))
    if review.snapshot.simulator.presentation.grid:  # one board shows the whole of both paths
        focus = replace(focus, why=Why(step=LONGEST_EPISODE))
    views = [
        replace(replay.VIEW, draw=replay.side_by_side, cell=_STRIP),
        replace(mistake.VIEW, cell=_HALF),
    ]
    views += [] if episode in traced else [_curves(review)]
    traced.add(episode)
    with stage(f"Drawing mistake {index + 1} for the report"):
        return [_figure(focus, each) for each in views]


def _curves(review: Review) -> View:
    """Side by side, if there are two."""
    beside = replace(evaluation.VIEW, cell=_HALF, stacked=False)
    return evaluation.VIEW if review.failed is None else beside


def _mistake(review: Review, index: int, opening: list[str]) -> dict[str, Any]:
    found = review.mistakes[index]
    return {
        "rank": index + 1,
        "place": review_text.place_text(review, found),
        "played": review_text.action_text(review, found.action, found.better_action),
        "gain": review_text.gain_text(review, found),
        "observation": _observation(review, found),
        "command": mistake_command(review, found, opening),
    }


def _observation(review: Review, found: Mistake) -> list[tuple[str, str]]:
    env = review.snapshot.simulator.plain
    if env.table:
        return [("state", review_text.state_text(review, found))]
    if not found.observation or len(found.observation) > _MOST_FEATURES:
        return []
    return list(zip(env.space.labels, map(number, found.observation), strict=False))


def _figure(focus: Focus, view: View) -> Figure:
    """As PNG, in which a name can be nothing but pixels."""
    try:
        focus = view.prepared(focus)
        png, _ = picture(focus, view, "auto", _DPI, Look(footer=False))
    except JdrlError as error:  # the findings are worth having without it
        return Figure("", view.title, f"A figure could not be drawn. {hidden(str(error))}")
    plots = view.plots(focus, Canvas(*USUAL_CELL))
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return Figure(
        source, ". ".join(x.title for x in plots), " ".join(x.note for x in plots).strip()
    )
