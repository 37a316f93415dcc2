"""How far a run has come."""

from dataclasses import dataclass

from jdrl_gui.base.waiting import time_left


@dataclass(frozen=True)
class Progress:
    step: int
    total: int | None
    """None where the run ends by converging."""
    unit: str
    fraction: float
    seconds: float
    device: str
    first_step: int = 0
    """Where `seconds` began, if the run was resumed."""
    memory: int = 0
    seconds_left: float | None = None
    """None where it cannot be told."""
    is_learning: bool = True
    """False while the agent only plays, to fill its replay buffer."""

    def __str__(self) -> str:
        parts = [f"{self.unit} {self.step:,}" + (f" of {self.total:,}" if self.total else "")]
        if self.step > self.first_step and self.seconds:
            parts.append(f"{(self.step - self.first_step) / self.seconds:,.0f} {self.unit}s/s")
        if self.seconds_left:
            parts.append(time_left(self.seconds_left))
        if self.memory > 2e8:
            parts.append(f"replay buffer up to {self.memory / 1e9:.1f} GB")
        return " · ".join([*parts, self.device])
