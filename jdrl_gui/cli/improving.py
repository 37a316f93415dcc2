"""`jdrl improve`. It imports what it needs when it runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from jdrl_gui.cli import options
from jdrl_gui.cli.opening import announce
from jdrl_gui.cli.output import json_result

if TYPE_CHECKING:
    from jdrl_gui.runs.opening import Source


@options.with_source
def improve(
    source: "Source",
    out: Annotated[Path, Option(metavar="RUN", help="A new or empty folder for the run.")],
    objective: Annotated[
        str | None,
        Option(metavar="mean|cvar:L", help="The mean return, or that of the worst share L."),
    ] = None,
    steps: Annotated[
        int | None,
        Option(metavar="N", help="Steps of the environment, in all: 3,000,000 if not set."),
    ] = None,
    seed: Annotated[int | None, Option(metavar="S", help="0 by default.")] = None,
    gamma: Annotated[
        float | None, Option(metavar="G", help="The return's discount: 1 by default.")
    ] = None,
    horizon: options.OtherHorizon = None,
    until: options.Until = None,
    as_json: options.Json = False,
) -> None:
    """Find a better policy by paired rollouts, if there is one. Ctrl-C saves and stops."""
    from jdrl_gui.analysis.improvement import improvement_setup
    from jdrl_gui.cli.progress import train_with_progress
    from jdrl_gui.plots.improvement import improvement_json, outcome_of
    from jdrl_gui.runs.training import Training

    changes = {"steps": steps, "seed": seed, "gamma": gamma, "horizon": horizon}
    announce(setup := improvement_setup(source, objective, changes))
    train_with_progress(training := Training(setup, out), until, tells_result=not as_json)
    if as_json and (found := outcome_of(training.last_good)):
        json_result(improvement_json(found))
