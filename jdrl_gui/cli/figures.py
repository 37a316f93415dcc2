"""`jdrl export`. It imports what it needs when it runs."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from jdrl_gui.cli import options
from jdrl_gui.cli.opening import opened
from jdrl_gui.cli.output import remark

if TYPE_CHECKING:
    from jdrl_gui.runs.opening import Source


@options.with_source
def export(
    source: "Source",
    out: Annotated[
        Path, Option(metavar="FILE", help="The file to write: .pdf, .svg, .png, .csv or .gif.")
    ],
    view: Annotated[
        str, Option(help="The view to draw, from `jdrl list`. Separate several with commas.")
    ] = "panel",
    episode: options.Episode = None,
    mistake: Annotated[
        int | None,
        Option(metavar="N", help="Show mistake N of a saved review, where 1 is the largest."),
    ] = None,
    state: options.State = None,
    actions: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="The two actions to compare. The default is the first two if the policy plays one "
            "of them, and otherwise the policy's action and its closest rival.",
        ),
    ] = None,
    rollouts: options.Rollouts = None,
    level: options.Level = 0.1,
    threshold: Annotated[
        float | None, Option(help="The return threshold in the risk view's table.")
    ] = None,
    camera: Annotated[
        str | None,
        Option(
            metavar="AZIMUTH,ELEVATION",
            help="The angle from which the surface is seen, in degrees.",
        ),
    ] = None,
    limits: Annotated[
        str | None,
        Option(
            metavar="LOW,HIGH",
            help="The limits of the return axes. Two more numbers set those of the gap axis.",
        ),
    ] = None,
    plane: Annotated[
        str | None,
        Option(
            metavar="X,Y",
            help="The map's two state dimensions, numbered from 0. A state after them sets the "
            "other dimensions.",
        ),
    ] = None,
    colour: Annotated[
        str,
        Option(
            help="What the map's colour shows: value, spread (standard deviation), correlation, "
            "upset (the probability that another action beats the greedy one) or overestimate."
        ),
    ] = "value",
    metric: Annotated[
        str, Option(help="What the history view plots: mean, std, correlation or wins.")
    ] = "mean",
    against: Annotated[
        str | None,
        Option(
            metavar="PATH", help="Compare with another run, a policy, a folder of runs, or `exact`."
        ),
    ] = None,
    size: Annotated[
        str,
        Option(help="The figure's size: auto, single (one column), double (two columns) or slide."),
    ] = "auto",
    animate: Annotated[str | None, Option(help="What a GIF shows: episode or training.")] = None,
    show: options.Show = None,
    coupling: options.OtherCoupling = None,
    horizon: options.OtherHorizon = None,
    action: options.Candidates = None,
    hold: options.Hold = 1,
    hold_others: options.HoldOthers = False,
    action_noise: options.ActionNoise = 0.0,
    observation_noise: options.ObservationNoise = 0.0,
    critic: options.Critic = False,
    dimension: Annotated[
        str | None,
        Option(
            metavar="D", help="The action dimension that the sweep view varies, by name or number."
        ),
    ] = None,
    outcome: Annotated[
        str,
        Option(
            help="The two episodes that the pair view shows: worst, typical or best by the gap "
            "between their returns, or those nearest to the returns X,Y."
        ),
    ] = "typical",
    step: Annotated[
        int | None, Option(metavar="N", min=0, help="Show only step N in the pair or replay view.")
    ] = None,
    region: Annotated[
        str | None,
        Option(
            metavar="LEFT,RIGHT,BOTTOM,TOP",
            help="The rectangle of returns that the region view describes.",
        ),
    ] = None,
    levels: options.Levels = None,
    start: Annotated[
        str,
        Option(
            metavar="episode|state",
            help="Where the frontier starts: at the start of an episode, or at --state.",
        ),
    ] = "episode",
    sort: Annotated[
        str | None,
        Option(
            metavar="MEASURE",
            help="Sort the states view by this measure. -MEASURE puts the highest first.",
        ),
    ] = None,
    where: Annotated[
        str | None,
        Option(
            help="Filter the states view by part of a name, or by conditions such as 'cvar < 0; "
            "upset > 0.2'."
        ),
    ] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The title above the figure.")] = None,
    footer: Annotated[
        bool, Option(help="Print the caption and the source under the figure.")
    ] = True,
    labels: Annotated[
        str | None, Option(metavar="OLD=NEW,...", help="Rename actions, titles, axes or legends.")
    ] = None,
    palette: Annotated[
        str, Option(metavar="NAME", help="The colour palette: default, tol or grey.")
    ] = "default",
    caption: Annotated[
        str | None,
        Option(metavar="TEXT", help='Replace the default caption. Give "" for no caption.'),
    ] = None,
    xlabel: Annotated[
        list[str] | None,
        Option(
            metavar="TEXT", help="The x-axis label of every panel. '(b) TEXT' labels panel b only."
        ),
    ] = None,
    ylabel: Annotated[
        list[str] | None, Option(metavar="TEXT", help="The y-axis label, given as for --xlabel.")
    ] = None,
    zlabel: Annotated[
        list[str] | None,
        Option(
            metavar="TEXT", help="The label of a surface's vertical axis, given as for --xlabel."
        ),
    ] = None,
    math: Annotated[bool, Option("--math", help="Draw $...$ in your text as mathematics.")] = False,
    font: Annotated[
        str | None,
        Option(metavar="NAME", help="The font: an installed family, serif, or a .ttf file."),
    ] = None,
    font_size: Annotated[
        float | None,
        Option(
            metavar="POINTS",
            help="The size of the axis labels, 8 by default. Other text scales with it.",
        ),
    ] = None,
    style: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="A matplotlib style file, or the name of a built-in matplotlib style.",
        ),
    ] = None,
) -> None:
    """Write a view as a figure or an animation, or its numbers as CSV."""
    flags: dict[str, Any] = dict(locals(), candidates=action)
    from jdrl_gui.figures.export import checked
    from jdrl_gui.figures.export import export as write
    from jdrl_gui.figures.request import FigureRequest

    request = FigureRequest(**{each.name: flags[each.name] for each in fields(FigureRequest)})
    look = checked(request.look)
    sweep = source.open_sweep() if request.takes_a_sweep else None
    focus = request.focus(sweep or opened(source), source.trust)
    if warning := write(focus, view, out, size, animate, source.folder, look=look):
        remark(f"jdrl: {warning}")
    remark(f"Wrote {out}")
