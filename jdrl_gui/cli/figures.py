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
    out: Annotated[Path, Option(metavar="FILE", help="A .pdf, .svg, .png, .csv or .gif file.")],
    view: Annotated[
        str, Option(help="One that `jdrl list` names, or several with commas.")
    ] = "panel",
    episode: options.Episode = None,
    mistake: Annotated[
        int | None, Option(metavar="N", help="One of a saved review's, where 1 is the largest.")
    ] = None,
    state: options.State = None,
    actions: Annotated[
        str | None, Option(metavar="A,B", help="The pair. If not set: the policy's and its rival.")
    ] = None,
    rollouts: options.Rollouts = None,
    level: options.Level = 0.1,
    threshold: Annotated[float | None, Option(help="The risk table's threshold.")] = None,
    camera: Annotated[str | None, Option(metavar="AZIMUTH,ELEVATION", help="In degrees.")] = None,
    limits: Annotated[
        str | None, Option(metavar="LOW,HIGH", help="Of the return axes; two more set the gap's.")
    ] = None,
    plane: Annotated[
        str | None, Option(metavar="X,Y", help="The map's dimensions, and then perhaps a state.")
    ] = None,
    colour: Annotated[
        str, Option(help="The map's: value, spread, correlation, upset or overestimate.")
    ] = "value",
    metric: Annotated[str, Option(help="The history's: mean, std, correlation or wins.")] = "mean",
    against: Annotated[
        str | None,
        Option(metavar="PATH", help="Another run or policy, a folder of runs, or exact."),
    ] = None,
    size: Annotated[str, Option(help="auto, single, double or slide.")] = "auto",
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
        str | None, Option(metavar="D", help="The one that the sweep varies, by name or number.")
    ] = None,
    outcome: Annotated[
        str, Option(help="The pair view's: worst, typical or best by the gap, or two returns X,Y.")
    ] = "typical",
    step: Annotated[
        int | None, Option(metavar="N", min=0, help="One step of the pair or the replay view.")
    ] = None,
    region: Annotated[
        str | None,
        Option(metavar="LEFT,RIGHT,BOTTOM,TOP", help="The region view's box of returns."),
    ] = None,
    levels: options.Levels = None,
    start: Annotated[
        str, Option(metavar="episode|state", help="The frontier's: the episode's, or --state.")
    ] = "episode",
    sort: Annotated[
        str | None, Option(metavar="MEASURE", help="Of the states; -MEASURE is highest first.")
    ] = None,
    where: Annotated[
        str | None, Option(help="Which states: part of a name, or such as 'cvar < 0; upset > 0.2'.")
    ] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="Above the figure.")] = None,
    footer: Annotated[bool, Option(help="The caption and the source, under the figure.")] = True,
    labels: Annotated[
        str | None, Option(metavar="OLD=NEW,...", help="Rename actions, titles, axes or legends.")
    ] = None,
    palette: Annotated[str, Option(metavar="NAME", help="default, tol or grey.")] = "default",
    caption: Annotated[
        str | None, Option(metavar="TEXT", help='In place of the default one, or "" for none.')
    ] = None,
    xlabel: Annotated[
        list[str] | None, Option(metavar="TEXT", help="For every panel, or '(b) TEXT' for one.")
    ] = None,
    ylabel: Annotated[list[str] | None, Option(metavar="TEXT", help="Likewise.")] = None,
    zlabel: Annotated[list[str] | None, Option(metavar="TEXT", help="A surface's height.")] = None,
    math: Annotated[bool, Option("--math", help="Draw $...$ in your text as mathematics.")] = False,
    font: Annotated[
        str | None, Option(metavar="NAME", help="An installed family, serif, or a .ttf file.")
    ] = None,
    font_size: Annotated[
        float | None, Option(metavar="POINTS", help="Of axis labels, usually 8. The rest follow.")
    ] = None,
    style: Annotated[
        str | None, Option(metavar="FILE", help="A matplotlib style file, or one that it ships.")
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
