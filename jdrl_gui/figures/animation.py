"""The focus of each frame of an animation, on axes that hold them all."""

from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.limits import Framing
from jdrl_gui.runs.history import at_step
from jdrl_gui.runs.storage.locations import saved_steps

ANIMATIONS = ("episode", "training")
MOST_FRAMES = 60


def frames(focus: Focus, kind: str, run: Path | None) -> list[Focus]:
    """An episode's frames start at the focus's step, and are spread over the rest of it."""
    if kind not in ANIMATIONS:
        raise unknown_name("animation", kind, ANIMATIONS)
    snapshot, focus = focus.snapshot, replace(focus, rollouts=None)
    made = []
    if kind == "episode":
        first, last = focus.episode_index or 0, len(snapshot.episode.actions) - 1
        steps = np.unique(np.linspace(min(first, last), last, MOST_FRAMES).round().astype(int))
        focus, states = replace(focus, drawn_start=False), snapshot.episode.states
        made = [focus.moved(snapshot, np.asarray(states[n]), n) for n in steps.tolist()]
    elif run is None and not snapshot.setup.lineage.models:
        raise JdrlError(
            "A lone checkpoint holds one step. To animate training, give its run folder."
        )
    else:
        for step in saved_steps(run) if run else snapshot.setup.lineage.models:
            check_cancelled()
            then = at_step(snapshot, run, step)
            made.append(replace(focus.moved(then, focus.state), latest=focus.latest or snapshot))
    for index, each in enumerate(made):
        check_cancelled()
        made[index] = each.with_truth().fitted()
    framing = reduce(Framing.union, (each.framing for each in made))
    return [replace(each, framing=framing) for each in made]
