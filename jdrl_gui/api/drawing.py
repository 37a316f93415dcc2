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
    """Draw one or more views of a checkpoint as a matplotlib figure.

    The keywords mirror the flags of `jdrl export`, and `jdrl export --help` describes them all.

    Args:
        checkpoint: A `Checkpoint`, or a path that `load` accepts. For the "curves" and "history"
            views, it may be the folder of a sweep.
        view: The name of a view from `jdrl list`, or several names for lettered panels.
        episode: The seed of an episode to use instead of the stored one.
        mistake: The number of a mistake in a saved review, where 1 is the largest.
        state: The state, in any form that the methods of `Checkpoint` accept.
        actions: The two actions to compare. None chooses the first two if the policy plays one of
            them, and otherwise "best": the policy's action and its closest rival.
        candidates: Continuous actions to compare with the policy's action, as for `--action`.
        caption: Text that replaces the default caption, or "" for no caption.
        xlabel, ylabel, zlabel: One label for every panel, or a dictionary keyed by panel letter.
        math: Whether `$…$` in your title, caption and labels is drawn as mathematics.
        font: An installed font family, "serif", "sans-serif", or a font file.
        font_size: The size of the axis labels, in points. Other text scales with it.
        style: A matplotlib style file, or the name of a built-in matplotlib style.
        ax: Your own axes to draw in, one for each plot. Their figure keeps its own style, and gets
            no caption.

    Returns:
        A new figure, or the figure that `ax` belongs to.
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
