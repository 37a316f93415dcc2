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
        Option(
            metavar="mean|cvar:L",
            help="What to maximise: the mean return (the default), or the mean return of the worst "
            "fraction L of episodes.",
        ),
    ] = None,
    steps: Annotated[
        int | None,
        Option(
            metavar="N", help="The total number of environment steps. The default is 6,000,000."
        ),
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="S", help="The random seed. The default is 0.")
    ] = None,
    gamma: Annotated[
        float | None,
        Option(metavar="G", help="The discount factor of the return. The default is 1."),
    ] = None,
    horizon: options.OtherHorizon = None,
    until: options.Until = None,
    as_json: options.Json = False,
) -> None:
    """Search for a better policy, using paired rollouts. Ctrl-C saves the run and stops."""
    from jdrl_gui.analysis.improvement import improvement_setup
    from jdrl_gui.cli.progress import train_with_progress
    from jdrl_gui.plots.improvement import improvement_json, outcome_of
    from jdrl_gui.runs.training import Training

    changes = {"steps": steps, "seed": seed, "gamma": gamma, "horizon": horizon}
    announce(setup := improvement_setup(source, objective, changes))
    train_with_progress(training := Training(setup, out), until, tells_result=not as_json)
    if as_json and (found := outcome_of(training.last_good)):
        json_result(improvement_json(found))
