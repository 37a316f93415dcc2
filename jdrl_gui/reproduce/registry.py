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
    "table-2": Experiment(
        "The paper's gridworld moments", "paper:moment_table", ("windy-gridworld",)
    ),
    "theorem-1": Experiment("JIPE's rate of convergence", "paper:convergence_rate"),
    "figure-1": Experiment("CartPole's joint densities, with rollouts", "paper:cartpole_surfaces"),
    "figure-4": Experiment("Pong's correlations through a rally, with rollouts", "pong:rally"),
    "figure-5.2": Experiment("The thesis's chain: exact moments", "chain:true_moments"),
    "figure-5.3": Experiment("Tabular learning curves", "chain:tabular_curves"),
    "figure-5.4": Experiment("Fixed-point error over λ and λ̄", "chain:error_maps"),
    "figure-5.5": Experiment("Typical curves, Tamar features", "chain:one_study", (0.01, 0.05)),
    "figure-5.6": Experiment("Curves for each λ and λ̄", "chain:curves_by_trace_decay"),
    "figure-5.7": Experiment("A large second step size", "chain:one_study", (1 / 64, 0.5)),
    "figure-5.8": Experiment("Small step sizes", "chain:one_study", (1 / 64, 1 / 64)),
    "figure-5.9": Experiment("Curves for each pair of step sizes", "chain:curves_by_step_size"),
    "stability": Experiment("Where DVTD and VTD diverge", "chain:stability"),
    "figure-5.11": Experiment("Mountain Car: trajectories", "car:trajectories"),
    "figure-5.12": Experiment("Monte Carlo values on four grids", "car:refinements", ("value",)),
    "figure-5.13": Experiment(
        "Monte Carlo variances on four grids", "car:refinements", ("variance",)
    ),
    "figure-5.14": Experiment("Values: Monte Carlo, TD, least squares", "car:three_values"),
    "figure-5.15": Experiment("TD's values for each λ", "car:values_by_trace_decay"),
    "figure-5.16": Experiment("Variances: Monte Carlo, DVTD, least squares", "car:three_variances"),
    "figure-5.17": Experiment("DVTD for each λ and λ̄", "car:variances_by_trace_decay", ("dvtd",)),
    "figure-5.18": Experiment("VTD for each λ and λ̄", "car:variances_by_trace_decay", ("vtd",)),
    "figure-6.1": Experiment(
        "A state's return: C51 and a normal fit", "chain:fitted_return", (False,)
    ),
    "figure-6.2": Experiment("The same with a skew-normal fit", "chain:fitted_return", (True,)),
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
