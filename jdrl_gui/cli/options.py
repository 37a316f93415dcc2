"""The flags that several commands share."""

from collections.abc import Callable, Mapping
from functools import partial, wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jdrl_gui.base.errors import JdrlError

Command = Callable[..., None]
Request = dict[str, Any]
"""The settings that a command's run options ask for."""

POLICIES = (
    "default, optimal, uniform, cvar:L, module:function, a checkpoint, an RL Zoo folder, or a "
    ".zip, .onnx, .npy, .csv or .xlsx."
)
_ENVS = "An environment from `jdrl list`, a Gymnasium id, module:name, or a .csv, .xlsx or .npz."
_HORIZON_HELP = "Which rewards count: episode, unlimited, or a number of steps."
_LIKELIEST_HELP = (
    "Play the policy's likeliest action, or sample one. If not set: an RL Zoo folder plays as it "
    "is evaluated there, and any other policy samples."
)
# Each has a type, a flag, a name for its value, and its help.
_RUN_OPTIONS: dict[str, tuple[Any, str, str | None, str]] = {
    "env": (str, "--env", "ENV", _ENVS),
    "agent": (str, "--agent", "AGENT", "The algorithm."),
    "policy": (str, "--policy", "P", f"greedy (learn to control), {POLICIES}"),
    "likeliest": (bool, "--likeliest/--stochastic", None, _LIKELIEST_HELP),
    "coupling": (str, "--coupling", "C", "shared (the default), same-state or first-step."),
    "gamma": (float, "--gamma", "G", "The discount."),
    "horizon": (str, "--horizon", "H", _HORIZON_HELP),
    "steps": (int, "--steps", "N", "Steps, or the most iterations for jipe."),
    "seed": (int, "--seed", "S", "The seed, 0 by default."),
    "device": (str, "--device", "D", "auto, cpu, cuda or mps."),
    "processes": (int, "--processes", "N", "Workers that step a slow environment, or 0 for none."),
    "settings": (list[str], "--set", "KEY=VALUE", "An agent's setting."),
    "env_args": (list[str], "--env-arg", "KEY=VALUE", "An environment's setting."),
    "config": (Path, "--config", "FILE", "TOML settings. Flags win."),
}
_OF_A_POLICY = "env", "env_args", "likeliest", "gamma", "seed", "processes", "settings", "config"

Until = Annotated[
    int | None, Option(metavar="STEP", min=0, help="Save and stop here, to be resumed later.")
]

LOCATION_HELP = "A checkpoint, a run, example:NAME, an RL Zoo folder, or a policy with --env."
Location = Annotated[str, Argument(metavar="PATH", help=LOCATION_HELP)]
Checkpoint = Annotated[
    int | None,
    Option(metavar="STEP", min=0, help="Which of a folder's checkpoints. If not set: the last."),
]
State = Annotated[
    str | None,
    Option(
        help="A name, a number, comma-separated values, or @N for a step of the stored episode."
    ),
]
Rollouts = Annotated[int | None, Option(metavar="N", help="Check against N paired rollouts.")]
Trust = Annotated[
    bool,
    Option("--trust", help="Let a file import the modules that it names, or pass on text."),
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
Candidates = Annotated[
    list[str] | None,
    Option(
        "--action",
        metavar="V",
        help="A continuous action to compare with the policy's, as comma-separated numbers. Repeat "
        "it for more.",
    ),
]
Hold = Annotated[int, Option(metavar="N", help="Repeat each branch's first action for N steps.")]
HoldOthers = Annotated[
    bool,
    Option(
        "--hold-others",
        help="Play the episode's own action once, hold every other, and compare them with it.",
    ),
]
Episode = Annotated[
    int | None,
    Option(metavar="SEED", help="Put the episode with this seed in the stored episode's place."),
]
ActionNoise = Annotated[
    float,
    Option(
        metavar="X",
        help="Noise on the policy's actions: its SD in half ranges, or for discrete actions the "
        "probability of a random one.",
    ),
]
ObservationNoise = Annotated[
    float,
    Option(metavar="X", help="Noise on what the policy observes, in SDs along the stored episode."),
]
Critic = Annotated[
    bool,
    Option("--critic", help="Estimate the return that the policy's critic predicts, and compare."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def with_run_options(*names: str) -> Callable[[Command], Command]:
    """Gives a command these run options, or else all. Its first argument is their `Request`."""
    added = {name: _parameter(name) for name in names or _RUN_OPTIONS}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**flags: Any) -> None:
            command(run_request(flags), **{x: flags[x] for x in flags if x not in added})

        # Typer reads a command's options from its signature.
        _, *own = signature(command).parameters.values()
        run.__signature__ = Signature([*own, *added.values()])  # type: ignore[attr-defined]
        return run

    return decorate


def with_source(command: Command) -> Command:
    """Gives a command PATH and the options of a policy. Its first argument is their `Source`.

    The command's own --coupling and --horizon are passed on to it too.
    """
    _, *own = signature(command).parameters.values()
    names = {each.name for each in own}
    added = [name for name in _OF_A_POLICY if name not in names]
    passed_on = [*added, *names & {"coupling", "horizon"}]

    @wraps(command)
    def run(path: str, checkpoint: int | None, trust: bool, **flags: Any) -> None:
        from jdrl_gui.runs.opening import Source

        request = run_request({name: flags[name] for name in passed_on})
        command(Source(path, request, checkpoint, trust), **{x: flags[x] for x in names})

    run.__annotations__ = {}  # or Typer would look for `Source`, which is imported only when needed
    keyword = partial(Parameter, kind=Parameter.KEYWORD_ONLY)
    run.__signature__ = Signature(  # type: ignore[attr-defined]
        [
            Parameter("path", Parameter.POSITIONAL_OR_KEYWORD, annotation=Location),
            *own,
            keyword("checkpoint", default=None, annotation=Checkpoint),
            keyword("trust", default=False, annotation=Trust),
            *(_parameter(name, "For a policy") for name in added),
        ]
    )
    return run


def _parameter(name: str, panel: str = "Run options") -> Parameter:
    kind, flag, metavar, text = _RUN_OPTIONS[name]
    option = Option(flag, metavar=metavar, help=text, rich_help_panel=panel)
    typed = Annotated[kind | None, option]  # type: ignore[valid-type]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=typed)


def run_request(flags: Mapping[str, Any]) -> Request:
    from jdrl_gui.runs.settings import TABLES, RunSettings, merged, read_config

    general = RunSettings.model_fields.keys() - set(TABLES)
    assigned = _assignments("--set", flags.get("settings"))
    return merged(
        read_config(Path(flags["config"])) if flags.get("config") else {},
        {name: value for name, value in assigned.items() if name in general},
        {name: flags.get(name) for name in general},
        {
            "settings": {name: value for name, value in assigned.items() if name not in general},
            "env_args": _assignments("--env-arg", flags.get("env_args")),
        },
    )


def _assignments(flag: str, pairs: list[str] | None) -> dict[str, str]:
    assigned = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise JdrlError(f"{flag} takes KEY=VALUE, and '{pair}' has no equals sign.")
        assigned[name.strip().replace("-", "_")] = value.strip()
    return assigned
