"""The flags that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jdrl_gui.base.errors import JdrlError


def _run_option(flag: str, metavar: str, text: str) -> Any:
    return Option(flag, metavar=metavar, help=text, rich_help_panel="Run options")


Env = Annotated[
    str | None,
    _run_option(
        "--env",
        "ENV",
        "An environment from `jdrl list`, a Gymnasium id, module:name, or a .csv, .xlsx or .npz.",
    ),
]
Agent = Annotated[str | None, _run_option("--agent", "AGENT", "The algorithm.")]
Policy = Annotated[
    str | None,
    _run_option(
        "--policy",
        "P",
        "greedy (learn to control), default, optimal, uniform, cvar:L, module:function, a "
        "checkpoint, or a .zip, .onnx, .npy, .csv or .xlsx.",
    ),
]
Likeliest = Annotated[
    bool | None,
    Option(
        "--likeliest", help="Play the policy's likeliest action.", rich_help_panel="Run options"
    ),
]
Coupling = Annotated[
    str | None, _run_option("--coupling", "C", "shared (the default), same-state or first-step.")
]
Gamma = Annotated[float | None, _run_option("--gamma", "G", "The discount.")]
_HORIZON_HELP = "Which rewards count: episode, unlimited, or a number of steps."
Horizon = Annotated[str | None, _run_option("--horizon", "H", _HORIZON_HELP)]
Steps = Annotated[int | None, _run_option("--steps", "N", "Steps, or the most sweeps for jipe.")]
Seed = Annotated[int | None, _run_option("--seed", "S", "The seed, 0 by default.")]
Device = Annotated[str | None, _run_option("--device", "D", "auto, cpu, cuda or mps.")]
Processes = Annotated[
    int | None,
    _run_option("--processes", "N", "Workers that step a slow environment, or 0 for none."),
]
Set = Annotated[list[str] | None, _run_option("--set", "KEY=VALUE", "An agent's setting.")]
EnvArg = Annotated[
    list[str] | None, _run_option("--env-arg", "KEY=VALUE", "An environment's setting.")
]
Config = Annotated[Path | None, _run_option("--config", "FILE", "TOML settings. Flags win.")]

Until = Annotated[
    int | None, Option(metavar="STEP", min=0, help="Save and stop here, to be resumed later.")
]

LOCATION_HELP = "A checkpoint, a run folder, or example:NAME."
Location = Annotated[str, Argument(metavar="PATH", help=LOCATION_HELP)]
State = Annotated[
    str | None,
    Option(
        help="A name, a number, comma-separated values, or @N for a step of the stored episode."
    ),
]
Rollouts = Annotated[int | None, Option(metavar="N", help="Check against N paired rollouts.")]
Trust = Annotated[
    bool,
    Option("--trust", help="Let the checkpoint import a module, or give its environment text."),
]
Show = Annotated[
    str | None, Option(help="Which law: learned, true or both. JIPE shows the true one.")
]
Level = Annotated[float, Option(help="The tail's share, for the quantile and CVaR.")]
Levels = Annotated[str | None, Option(metavar="L,L,...", help="The frontier's levels, up to 1.")]
OtherCoupling = Annotated[
    str | None,
    Option("--coupling", metavar="C", help="Another coupling, where that needs no training."),
]
OtherHorizon = Annotated[str | None, Option("--horizon", metavar="H", help=_HORIZON_HELP)]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def run_request(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that a command's run options ask for."""
    from jdrl_gui.runs.settings import TABLES, RunSettings, merged, read_config

    general = RunSettings.model_fields.keys() - set(TABLES)
    assigned = assignments("--set", flags.get("settings"))
    return merged(
        read_config(Path(flags["config"])) if flags.get("config") else {},
        {name: value for name, value in assigned.items() if name in general},
        {name: flags.get(name) for name in general},
        {
            "settings": {name: value for name, value in assigned.items() if name not in general},
            "env_args": assignments("--env-arg", flags.get("env_args")),
        },
    )


def assignments(flag: str, pairs: list[str] | None) -> dict[str, str]:
    assigned = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise JdrlError(f"{flag} takes KEY=VALUE, and '{pair}' has no equals sign.")
        assigned[name.strip().replace("-", "_")] = value.strip()
    return assigned
