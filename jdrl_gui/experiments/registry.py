"""Experiments by name, described without importing them."""

import pkgutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jdrl_gui.base.errors import unknown_name
from jdrl_gui.base.files import make_folder


class Experiment(NamedTuple):
    summary: str
    location: str
    arguments: tuple[object, ...] = ()


EXPERIMENTS = {
    "table-1": Experiment("The paper's bandit moments", "paper:moment_table", ("bandit",)),
    "table-2": Experiment("Its gridworld moments", "paper:moment_table", ("windy-gridworld",)),
    "theorem-1": Experiment("JIPE's rate of convergence", "paper:convergence_rate"),
    "figure-1": Experiment("CartPole's joint densities, with rollouts", "paper:cartpole_surfaces"),
}


def reproduce(name: str, folder: Path) -> Iterator[str]:
    """Write NAME.pdf, NAME.csv and NAME.txt, and yield the findings as they come."""
    if name != "all" and name not in EXPERIMENTS:
        raise unknown_name("experiment", name, [*EXPERIMENTS, "all"])
    make_folder(folder)
    for each in EXPERIMENTS if name == "all" else [name]:
        _, location, arguments = EXPERIMENTS[each]
        result = pkgutil.resolve_name(f"{__package__}.{location}")(*arguments)
        result.write(folder / each)
        yield "\n  ".join([each, *result.findings])
