"""Views as matplotlib figures."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from jdrl_gui.api.checkpoint import Checkpoint
from jdrl_gui.api.loading import load
from jdrl_gui.envs.spaces import StateLike
from jdrl_gui.evaluation.branches import GivenAction
from jdrl_gui.figures import export
from jdrl_gui.figures.request import FigureRequest
from jdrl_gui.runs.opening import Source

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def figure(
    checkpoint: Checkpoint | str | Path,
    view: str | Sequence[str] = "panel",
    *,
    episode: int | None = None,
    mistake: int | None = None,
    state: StateLike | None = None,
    actions: str | Sequence[str | int] | None = None,
    rollouts: int | None = None,
    level: float = 0.1,
    threshold: float | None = None,
    camera: Sequence[float] | None = None,
    limits: Sequence[float] | None = None,
    colour: str = "value",
    metric: str = "mean",
    against: str | Path | None = None,
    size: str = "auto",
    show: str | None = None,
    coupling: str | None = None,
    horizon: str | int | None = None,
    candidates: Sequence[GivenAction] | None = None,
    hold: int = 1,
    hold_others: bool = False,
    action_noise: float = 0.0,
    observation_noise: float = 0.0,
    critic: bool = False,
    dimension: str | int | None = None,
    outcome: str | Sequence[float] = "typical",
    step: int | None = None,
    region: Sequence[float] | None = None,
    levels: Sequence[float] | None = None,
    start: str = "episode",
    sort: str | None = None,
    where: str | None = None,
    title: str | None = None,
    footer: bool = True,
    labels: str | Mapping[str, str] | None = None,
    palette: str = "default",
    caption: str | None = None,
    xlabel: str | Mapping[str, str] | None = None,
    ylabel: str | Mapping[str, str] | None = None,
    zlabel: str | Mapping[str, str] | None = None,
    math: bool = False,
    font: str | Path | None = None,
    font_size: float | None = None,
    style: str | Path | None = None,
    ax: "Axes | Sequence[Axes] | None" = None,
) -> "Figure":
    """A view as a matplotlib figure. The keywords mirror the flags of `jdrl export`.

    Args:
        checkpoint: Or a path that `load` takes. For "curves" and "history" it may be a sweep's.
        view: A name from `jdrl list`, or several for lettered panels.
        episode: A seed, as for `Checkpoint.in_episode`.
        mistake: One of a saved review's, where 1 is the largest.
        state: As for the methods of `Checkpoint`.
        actions: The pair to draw. None is the first two if the policy plays one of them, and
            otherwise "best": the policy's action and its closest rival.
        candidates: Continuous actions to compare with the policy's, as `--action` gives them.
        caption: Your own in place of the default one, or "" for none at all.
        xlabel, ylabel, zlabel: One label for every panel, or a dictionary by the panels' letters.
        math: Whether `$…$` in your title, caption and labels is drawn as mathematics.
        font: An installed family, "serif" or "sans-serif", or a font file.
        font_size: Of the axis labels, in points. Other text keeps its proportion.
        style: A matplotlib style file, or the name of one that matplotlib ships.
        ax: Axes of your own to draw in, one for each plot. Their figure is returned. It keeps its
            own style, and gets no caption.
    """
    given: dict[str, Any] = dict(locals(), view=view if isinstance(view, str) else ",".join(view))
    request = FigureRequest(
        **{x.name: given[x.name] for x in fields(FigureRequest) if x.name in given}
    )
    look = export.checked(request.look)
    if not isinstance(checkpoint, Checkpoint):
        sweep = Source(str(checkpoint)).open_sweep() if request.takes_a_sweep else None
        checkpoint = Checkpoint(sweep) if sweep else load(checkpoint)
    focus = request.focus(checkpoint._snapshot, service=checkpoint._service)
    if ax is None:
        return export.figure(focus, request.view, size, look=look)
    axes = list(np.array(ax, dtype=object).flat)
    export.draw_into(axes, focus, request.view, look)
    return cast("Figure", axes[0].figure.figure)
