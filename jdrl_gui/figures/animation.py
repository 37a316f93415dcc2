"""The focus of each frame of an animation, on axes that hold them all."""

from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.plots.focus import Focus, usable_pair
from jdrl_gui.plots.limits import Framing
from jdrl_gui.runs.checkpoint import read_checkpoint
from jdrl_gui.runs.storage.history import checkpoint_path, saved_steps

ANIMATIONS = ("episode", "training")
MOST_FRAMES = 60


def frames(focus: Focus, kind: str, run: Path | None) -> list[Focus]:
    """An episode's frames start at the focus's step, and are spread over the rest of it."""
    if kind not in ANIMATIONS:
        raise unknown_name("animation", kind, ANIMATIONS)
    snapshot, focus = focus.snapshot, replace(focus, check=None, why=focus.why.asked)
    made = []
    if kind == "episode":
        first, last = focus.episode_index or 0, len(snapshot.episode.actions) - 1
        for index in np.unique(
            np.linspace(min(first, last), last, MOST_FRAMES).round().astype(int)
        ).tolist():
            state = np.asarray(snapshot.episode.states[index])
            made.append(
                replace(
                    focus,
                    state=state,
                    learned=snapshot.law(state),
                    pair=usable_pair(focus.pair, snapshot.problem.available(state[None])[0]),
                    episode_index=index,
                    drawn_start=False,
                )
            )
    elif run is None:
        raise JdrlError(
            "A lone checkpoint holds one step. To animate training, give its run folder."
        )
    else:
        for step in saved_steps(run):
            check_cancelled()
            then = read_checkpoint(checkpoint_path(run, step), snapshot.setup)
            latest = focus.latest or snapshot
            made.append(
                replace(
                    focus,
                    snapshot=then,
                    learned=then.law(focus.state),
                    episode_index=None,
                    latest=latest,
                    state_table=None,
                )
            )
    for index, each in enumerate(made):
        check_cancelled()
        made[index] = each.with_truth().fitted()
    framing = reduce(Framing.union, (each.framing for each in made))
    return [replace(each, framing=framing) for each in made]
