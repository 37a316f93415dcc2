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
    "default (the environment's own), optimal, uniform, cvar:L (the best for CVaR at level L), "
    "module:function, a checkpoint, an RL Zoo folder, or a .zip, .onnx, .npy, .csv or .xlsx file."
)
_ENVS = (
    "The environment: a name from `jdrl list`, a Gymnasium id, module:name, or an MDP in a .csv, "
    ".xlsx or .npz file."
)
_HORIZON_HELP = (
    "How far ahead the return counts rewards: episode (to the time limit), unlimited, or a "
    "number of steps."
)
_LIKELIEST_HELP = (
    "Play the policy's most probable action, or sample an action. By default, an RL Zoo agent "
    "plays as the Zoo evaluates it, and any other policy samples."
)
_COUPLING_HELP = (
    "Which random numbers the actions' branches have in common: shared (all of them, the "
    "default), same-state (while the branches are in the same state) or first-step."
)
_STEPS_HELP = "The number of training steps. For JIPE, the maximum number of iterations."
_PROCESSES_HELP = "The number of worker processes that step a slow environment, or 0 for none."
_SET_HELP = "Change a setting of the agent. `jdrl list AGENT` shows them."
_ENV_ARG_HELP = "Change a setting of the environment. `jdrl list ENV` shows them."
# Each has a type, a flag, a name for its value, and its help.
_RUN_OPTIONS: dict[str, tuple[Any, str, str | None, str]] = {
    "env": (str, "--env", "ENV", _ENVS),
    "agent": (str, "--agent", "AGENT", "The algorithm. `jdrl list` shows the choices."),
    "policy": (str, "--policy", "P", f"The policy: greedy (learn a policy), {POLICIES}"),
    "likeliest": (bool, "--likeliest/--stochastic", None, _LIKELIEST_HELP),
    "coupling": (str, "--coupling", "C", _COUPLING_HELP),
    "gamma": (float, "--gamma", "G", "The discount factor."),
    "horizon": (str, "--horizon", "H", _HORIZON_HELP),
    "steps": (int, "--steps", "N", _STEPS_HELP),
    "seed": (int, "--seed", "S", "The random seed. The default is 0."),
    "device": (str, "--device", "D", "The device to train on: auto, cpu, cuda or mps."),
    "processes": (int, "--processes", "N", _PROCESSES_HELP),
    "settings": (list[str], "--set", "KEY=VALUE", _SET_HELP),
    "env_args": (list[str], "--env-arg", "KEY=VALUE", _ENV_ARG_HELP),
    "config": (Path, "--config", "FILE", "Read settings from a TOML file. Flags override it."),
}
_OF_A_POLICY = "env", "env_args", "likeliest", "gamma", "seed", "processes", "settings", "config"

Until = Annotated[
    int | None,
    Option(
        metavar="STEP", min=0, help="Save and stop at this step. `jdrl resume` continues the run."
    ),
]

LOCATION_HELP = (
    "A checkpoint, a run folder, example:NAME, an RL Zoo folder, or a policy with --env."
)
Location = Annotated[str, Argument(metavar="PATH", help=LOCATION_HELP)]
Checkpoint = Annotated[
    int | None,
    Option(
        metavar="STEP",
        min=0,
        help="Open the folder's checkpoint at this step. The default is the last.",
    ),
]
State = Annotated[
    str | None,
    Option(
        help="The state: a name, a number, comma-separated values, or @N for step N of the stored "
        "episode. The default is that episode's first state."
    ),
]
Rollouts = Annotated[
    int | None,
    Option(metavar="N", help="Also estimate the distribution from N paired Monte Carlo rollouts."),
]
Trust = Annotated[
    bool,
    Option(
        "--trust",
        help="Let the file import the modules that it names, and pass text arguments to its "
        "environment. Use this only for files that you trust.",
    ),
]
Show = Annotated[
    str | None,
    Option(
        help="The distribution to show: learned, true (exact, or a Monte Carlo estimate) or both. "
        "The default is true for JIPE, and learned for other agents."
    ),
]
Level = Annotated[
    float, Option(help="The level of the quantile and CVaR. 0.1 is the worst 10% of returns.")
]
Levels = Annotated[
    str | None, Option(metavar="L,L,...", help="The CVaR levels of the frontier, each at most 1.")
]
OtherCoupling = Annotated[
    str | None,
    Option(
        "--coupling",
        metavar="C",
        help="Use another coupling, if that needs no training: shared, same-state or first-step.",
    ),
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
        help="Play the episode's own action once, repeat each other action for --hold steps, and "
        "print each one's gain over it.",
    ),
]
Episode = Annotated[
    int | None,
    Option(metavar="SEED", help="Use the episode with this seed instead of the stored episode."),
]
ActionNoise = Annotated[
    float,
    Option(
        metavar="X",
        help="Add noise to the policy's actions. X is the standard deviation as a fraction of half "
        "the action's range, or for discrete actions the probability of a random action.",
    ),
]
ObservationNoise = Annotated[
    float,
    Option(
        metavar="X",
        help="Add Gaussian noise to the policy's observations. X is its standard deviation, as a "
        "fraction of each entry's standard deviation over the stored episode.",
    ),
]
Critic = Annotated[
    bool,
    Option(
        "--critic",
        help="Estimate the same return that the policy's critic predicts, and compare the two.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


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
            *(_parameter(name, "When PATH is a policy") for name in added),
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
