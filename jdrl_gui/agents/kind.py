"""What is known of an agent without importing it: torch takes seconds to load."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from jdrl_gui.agents.agent import Agent, Model, Problem
from jdrl_gui.base.arrays import Arrays
from jdrl_gui.base.files import RESOURCES
from jdrl_gui.base.options import Options
from jdrl_gui.envs.simulator import Simulator


@dataclass(frozen=True)
class CurvePanel:
    """One plot of learning curves. `lines` and the dashed `guides` map metrics to labels.

    A guide with no label belongs to the line in the same place, and is dotted in its colour. A
    band about NAME is an SD, NAME_spread, or a 95% interval, NAME_low to NAME_high.
    """

    title: str
    lines: Mapping[str, str]
    guides: Mapping[str, str] = field(default_factory=dict)
    log: bool = False
    colours: tuple[str, ...] = ("accent", "ink", "muted@0.6")


@dataclass(frozen=True)
class RunKind(ABC):
    """What `--agent` names."""

    name: str
    summary: str
    settings: type[Options] = Options
    curves: tuple[CurvePanel, ...] = ()
    presets: Sequence[Path] = ()
    """TOML files of defaults. Later files override earlier ones."""
    merits: Mapping[str, int] = field(default_factory=dict)
    """Metrics that can choose a run's best step, with 1 if higher is better and −1 if lower is."""
    iterates: bool = False
    """Each step is one iteration over a finite environment's table, and is worth watching."""
    controls: bool = False
    """It can learn a greedy policy, and does so by default."""
    is_deep: bool = False
    """It trains a network."""
    per_action: bool = True
    """If false, it describes each state's return under the policy instead of each action's."""
    title: str = field(default="", kw_only=True)
    """The algorithm's usual name in the literature, such as JIPE, if that differs from `name`."""

    is_evaluation: ClassVar[bool] = False
    """It learns no distribution. One is found when it is asked for."""
    trains: ClassVar[bool] = False
    """It takes steps in the training loop."""

    @abstractmethod
    def model(self, problem: Problem, settings: Any, arrays: Arrays) -> Model:
        """Rebuild the model from a checkpoint's arrays."""

    @property
    def label(self) -> str:
        """What labels and sentences call the algorithm."""
        return self.title or self.name

    @property
    def unit(self) -> str:
        return "iteration" if self.iterates else "step"

    @property
    def shows_truth(self) -> bool:
        return self.iterates or self.is_evaluation

    def check_env(self, simulator: Simulator, name: str) -> None:  # noqa: B027
        """Refuse an environment that no settings would suit."""

    def for_short_run(
        self, simulator: Simulator, steps: int, usual: Any, given: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Defaults that replace some of the `usual` settings, for fewer steps than usual.

        `given` holds the settings that the user chose. All but `step_decay` are in `usual` too.
        """
        return {}

    def pose(self, problem: Problem, settings: Any) -> Problem:
        """Add what the settings say of the returns to be learned, or refuse them."""
        return problem

    def rivals(self, settings: Any) -> Sequence[str]:
        """The names of other policies, which play against the run's own."""
        return ()

    def preview(self, settings: Any) -> dict[str, Any]:
        """Changes that would give most of a run's answer much sooner, if there are any."""
        return {}


@dataclass(frozen=True)
class AgentKind(RunKind):
    load: Callable[[], type[Agent]] = field(kw_only=True)

    trains = True

    def model(self, problem: Problem, settings: Any, arrays: Arrays) -> Model:
        return self.load().model(problem, settings, arrays)


def lazily(location: str) -> Callable[[], type[Agent]]:
    """Loads `module:Class`, from within this package."""
    return partial(pkgutil.resolve_name, f"{__package__}.{location}")


def shipped_presets(*names: str) -> list[Path]:
    return [RESOURCES / "presets" / f"{name}.toml" for name in names]
