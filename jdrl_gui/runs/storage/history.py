"""The checkpoints of a run, as the steps of its timeline."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from jdrl_gui.base.arrays import Arrays
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import read_bytes, write_atomically
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, SUFFIX, expanded

MOST_CHECKPOINTS = 40
_BOOKMARKS = "bookmarks.json"


def checkpoint_path(folder: Path, step: int) -> Path:
    return folder / "checkpoints" / f"step-{step:012d}{SUFFIX}"


def saved_steps(folder: Path) -> list[int]:
    names = (path.stem.removeprefix("step-") for path in folder.glob(f"checkpoints/step-*{SUFFIX}"))
    return sorted(int(name) for name in names if name.isdecimal())


def run_folder(location: str | Path) -> Path | None:
    """The run that a folder or one of its checkpoints belongs to."""
    path = expanded(location).absolute()
    folder = path.parents[1] if path.parent.name == "checkpoints" else path
    is_run = not str(location).startswith(EXAMPLE_PREFIX) and saved_steps(folder)
    return folder if is_run else None


def runs_within(location: str | Path) -> list[Path]:
    """The runs in a folder of them, such as one for each seed."""
    found = expanded(location).glob("*/checkpoints")
    return sorted(each.parent for each in found if saved_steps(each.parent))


def best_step(steps: Sequence[int], curves: Arrays, merits: Mapping[str, int]) -> int:
    """The latest with the best score on the first of `merits` measured, or else the last."""
    for name, sign in merits.items():
        if name in curves:
            scores = dict(
                zip(
                    curves["step"].tolist(),
                    np.nan_to_num(sign * curves[name], nan=-np.inf),
                    strict=True,
                )
            )
            return max(steps, key=lambda step: (scores.get(step, -np.inf), step))
    return steps[-1]


def thinned(steps: Sequence[int], curves: Arrays, merits: Mapping[str, int]) -> list[int]:
    """At most `MOST_CHECKPOINTS`, as evenly spread as may be, with the first, last and best."""
    kept = list(steps)
    while len(kept) > MOST_CHECKPOINTS:
        best = best_step(kept, curves, merits)
        spare = (index for index in range(1, len(kept) - 1) if kept[index] != best)
        del kept[min(spare, key=lambda index: kept[index + 1] - kept[index - 1])]
    return kept


def read_bookmarks(folder: Path) -> dict[str, str]:
    if not (path := folder / _BOOKMARKS).exists():
        return {}
    try:
        stored = json.loads(read_bytes(path, 1 << 20), object_pairs_hook=_without_repeats)
        if not (
            isinstance(stored, dict) and all(isinstance(each, str) for each in stored.values())
        ):
            raise ValueError("bookmarks should map names to states, as text")
        json.dumps(stored, ensure_ascii=False).encode()  # JSON can spell half of a character
    except UnicodeError:
        raise JdrlError(f"Cannot read {path}: it must be saved as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise JdrlError(f"Cannot read {path}: {error}. Mend it or delete it.") from None
    return stored


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found: dict[str, object] = {}
    for name, state in pairs:
        if found.setdefault(name, state) != state:
            raise ValueError(f"two bookmarks are named '{name}'")
    return found


def write_bookmarks(folder: Path, bookmarks: Mapping[str, str]) -> None:
    write_atomically(
        folder / _BOOKMARKS, json.dumps(bookmarks, indent=1, ensure_ascii=False).encode()
    )
