"""`jdrl export-policy`. It imports what it needs when it runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.cli import options
from jdrl_gui.cli.opening import opened
from jdrl_gui.cli.output import json_result, result

if TYPE_CHECKING:
    from jdrl_gui.runs.opening import Source


@options.with_source
def export_policy(
    source: "Source",
    out: Annotated[
        Path,
        Option(
            metavar="FILE",
            help="The file to write: .onnx, or for a finite environment also .csv or .npy.",
        ),
    ],
    episodes: Annotated[
        int | None,
        Option(
            metavar="N", help="The number of episodes used to score a distilled (approximate) copy."
        ),
    ] = None,
    horizon: options.OtherHorizon = None,
    as_json: options.Json = False,
) -> None:
    """Write a policy, with its preprocessing, to a file that runs without jdrl."""
    from jdrl_gui.deploying import export
    from jdrl_gui.runs.variants import recoupled

    snapshot = opened(source)
    if horizon and snapshot.setup.kind.trains:
        raise JdrlError("A trained run's policy does not depend on --horizon, so leave that out.")
    found = export.export_policy(recoupled(snapshot, None, False, horizon), out, episodes)
    if as_json:
        json_result(found.json)
        return
    result(f"Wrote {out}")
    for role, ports in (("input", found.inputs), ("output", found.outputs)):
        for name, form in ports.items():
            result(f"  {role:<6}  {name:<13}  {form}")
    for each in found.sentences:
        result(each)
