"""Names that tell runs apart, made of what differs between their settings."""

from collections.abc import Collection, Sequence
from pathlib import PurePath
from typing import Any

from jdrl_gui.runs.kinds import RUN_KINDS
from jdrl_gui.runs.settings import RunSettings

_GENERAL = ("env", "agent", "coupling", "policy", "likeliest", "gamma", "horizon")
_MOST_PARTS = 3


def algorithm_name(agent: str) -> str:
    """The usual name of what `--agent` calls `agent`, as it is written within a sentence."""
    return RUN_KINDS[agent].label if agent in RUN_KINDS else agent


def distinguishing_names(runs: Sequence[RunSettings], ignore: Collection[str] = ()) -> list[str]:
    """For each run, the settings in which the runs differ, or "" if they differ in none.

    An agent's own settings are compared only among its runs, and an environment's among its own,
    for defaults differ anyway. The seed is named only where nothing else would do.
    """
    flat = [_flat(each) for each in runs]
    parts: list[list[str]] = []
    for own in flat:
        found = []
        for key, value in own.items():
            values = {repr(each[key]): each[key] for each in flat if key in each}
            if values.keys() - {repr(value)} and key[-1] not in ignore:
                found.append(_written(key[-1], value, list(values.values())))
        parts.append(found)
    # Its default follows from the run's length and step sizes, so it seldom adds anything.
    brief = [[x for x in each if not x.startswith("step_decay ")] for each in parts]
    parts = brief if len(set(map(tuple, brief))) == len(set(map(tuple, parts))) else parts
    short = [
        ", ".join(each[:_MOST_PARTS]) + (", …" if each[_MOST_PARTS:] else "") for each in parts
    ]
    full = [", ".join(each) for each in parts]
    names = short if len(set(short)) == len(set(full)) else full
    if "seed" in ignore:
        return names
    seeds = {
        name: {x.seed for x, n in zip(runs, names, strict=True) if n == name} for name in names
    }
    return [
        ", ".join(filter(None, [name, f"seed {run.seed}"])) if len(seeds[name]) > 1 else name
        for run, name in zip(runs, names, strict=True)
    ]


def _flat(run: RunSettings) -> dict[tuple[str, ...], Any]:
    """By the setting's name, after that of whatever it belongs to."""
    general: dict[tuple[str, ...], Any] = {(name,): getattr(run, name) for name in _GENERAL}
    general[("likeliest",)] = bool(run.likeliest)
    of_agent = {"steps": run.steps, **run.settings}
    if (horizon := general.pop(("horizon",))) is not None:
        general[("horizon",)] = horizon
    return {
        **general,
        **{(run.env, name): value for name, value in run.env_args.items()},
        **{(run.env, run.agent, name): value for name, value in of_agent.items()},
    }


def _written(name: str, value: Any, values: list[Any]) -> str:
    if name in ("env", "policy") and len({PurePath(x).name for x in values}) == len(values):
        value = PurePath(value).name
    if name == "likeliest":
        return "likeliest action" if value else "sampled actions"
    text = f"{value:g}" if isinstance(value, float) and float(f"{value:g}") == value else str(value)
    if name == "steps":
        return f"{value:,} steps"
    if name == "agent":
        return algorithm_name(text)
    if name == "env":
        return text
    if name == "coupling":
        return f"{text} coupling"
    return f"{'γ' if name == 'gamma' else name} {'unset' if value is None else text}"
