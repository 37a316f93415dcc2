"""Choosing a device, and running an update on it without waiting for the answer."""

import time
import warnings
from collections.abc import Callable

import torch
from torch import Tensor

from jdrl_gui.agents.deep.experience.replay import Batch
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError

Update = Callable[[Batch[Tensor]], None]

_WARM_UP = 5
_TRIALS = 20


def available_devices() -> list[str]:
    """List the devices that torch can see, best first."""
    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [name for name, present in found.items() if present] + ["cpu"]


def fault_of(device: str) -> str:
    """Say why computation fails on the device, or return "". torch may see a GPU it cannot use."""
    try:
        ones = torch.ones((1, 1, 4, 4), device=device)
        found = torch.conv2d(ones @ ones, ones).item()
    except (RuntimeError, AssertionError) as error:
        return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    return "" if found == 64 else f"a test sum that should be 64 came to {found}"


def pick_device(name: str, error_on: Callable[[str], str] = lambda _: "") -> tuple[str, str]:
    """The device, and a note on any better one that `auto` passed over.

    `error_on` says how a device's results differ from the CPU's, or gives "".
    """
    devices, notes = available_devices(), list[str]()
    if name != "auto" and name not in devices:
        raise JdrlError(
            f"The device '{name}' is not available to torch {torch.__version__} on this machine. "
            f"Choose from: auto, {', '.join(devices)}."
        )
    for device in devices if name == "auto" else [name]:
        if device == "cpu" or not (fault := fault_of(device) or error_on(device)):
            return device, " ".join([*notes, f"Training on {device}."] if notes else [])
        notes.append(f"torch {torch.__version__} cannot run on {device}: {fault}.")
    raise JdrlError(
        f"{notes[0]} Choose the device cpu, or install a build of torch that supports this device."
    )


def scalar(value: float, device: str) -> Tensor:
    """A number that lives on the device, as precisely as the device allows."""
    precision = torch.float32 if device == "mps" else torch.float64
    return torch.tensor(value, dtype=precision, device=device)


def updater(update: Update, device: str) -> Callable[[Batch[Array]], None]:
    """`update` must read nothing back from the device, and change its tensors only in place."""
    if device == "cuda":
        return CudaUpdater(update)
    return lambda batch: update(Batch(*(torch.from_numpy(part).to(device) for part in batch)))


class CudaUpdater:
    """Times some real updates as they are and some as a CUDA graph, and keeps the faster way."""

    def __init__(self, update: Update) -> None:
        self._update = update
        self._inputs: Batch[Tensor] | None = None
        self._calls = 0
        self._side = torch.cuda.Stream()
        self.graph: torch.cuda.CUDAGraph | None = None
        self.seconds: dict[str, list[float]] = {"eager": [], "captured": []}

    def __call__(self, batch: Batch[Array]) -> None:
        parts = [torch.from_numpy(part).pin_memory() for part in batch]
        if self._inputs is None:
            self._inputs = Batch(*(torch.empty_like(part, device="cuda") for part in parts))
        for place, part in zip(self._inputs, parts, strict=True):
            place.copy_(part, non_blocking=True)
        self._calls += 1
        if self._calls <= _WARM_UP + 2 * _TRIALS:
            self._try(self._inputs)
        else:
            self._run(self._inputs)

    def _run(self, inputs: Batch[Tensor]) -> None:
        if self.graph is None:
            self._update(inputs)
        else:
            self.graph.replay()

    def _capture(self, inputs: Batch[Tensor]) -> None:
        graph = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(graph, stream=self._side, capture_error_mode="thread_local"):
                self._update(inputs)
        except RuntimeError as error:
            warnings.warn(f"The update runs without a CUDA graph: {error}", stacklevel=1)
        else:
            self.graph = graph

    def _try(self, inputs: Batch[Tensor]) -> None:
        torch.cuda.synchronize()
        if self._calls == _WARM_UP + _TRIALS + 1:
            self._capture(inputs)
        started = time.perf_counter()
        with torch.cuda.stream(self._side):  # a capture must be warmed up off the default stream
            self._run(inputs)
        torch.cuda.synchronize()
        if self._calls > _WARM_UP:
            way = "eager" if self.graph is None else "captured"
            self.seconds[way].append(time.perf_counter() - started)
        eager, captured = self.seconds.values()
        if len(captured) == _TRIALS and min(captured) > min(eager):
            self.graph = None
