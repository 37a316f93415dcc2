"""The models that one training run saved in a folder."""

import json
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import explained

_NUMBERED = re.compile(r"(.*_)?(\d{1,12})_steps|(\d{1,12})")
_LARGEST_DATA = 64 << 20
BEST = "best_model.zip"
_NOT_A_MODEL = "train_eval_metrics.zip"  # which the Zoo uploads beside one


def zips_in(folder: Path) -> list[Path]:
    with explained("read", folder):
        found = sorted(each for each in folder.glob("*.[zZ][iI][pP]") if each.is_file())
    return [each for each in found if each.name != _NOT_A_MODEL and not each.name.startswith(".")]


def step_of(model: Path) -> int | None:
    """How long it had been trained, by its name or else by its own record."""
    if numbered := _NUMBERED.fullmatch(model.stem):
        return int(numbered[2] or numbered[3])
    step = _data(model).get("num_timesteps")
    return step if isinstance(step, int) and 0 <= step <= 10**12 else None


def models_by_step(folder: Path, of_one_run: bool) -> dict[int, Path]:
    """In order. Unless they are known to be `of_one_run`, their names or records must show it."""
    zips = zips_in(folder)
    if len(zips) == 1:
        return {step_of(zips[0]) or 0: zips[0]}
    numbered = {each: name[1] for each in zips if (name := _NUMBERED.fullmatch(each.stem))}
    others = [each for each in zips if each not in numbered]
    if len(set(numbered.values())) > 1 or not (of_one_run or _began_together(others, [*numbered])):
        names = ", ".join(each.name for each in [*others, *numbered][:6])
        raise JdrlError(
            f"{folder} holds models that may be of different training runs, such as {names}. Give "
            "one of them, or a folder that holds the models of only one run."
        )
    found = {}
    # Where two have one step, the final model wins.
    for each in sorted(zips, key=lambda each: (each.name != BEST, each in others)):
        if (step := step_of(each)) is None:
            raise JdrlError(
                f"Cannot read {each} as a Stable-Baselines3 zip: it is damaged, or does not say "
                "how long it was trained. Move it away, or give another of the folder's zips."
            )
        found[step] = each
    return dict(sorted(found.items()))


def _began_together(others: list[Path], numbered: list[Path]) -> bool:
    """Each call of `learn` records its own start, so a numbered series may have many."""
    starts = {repr(_data(each).get("start_time")) for each in others}
    if not (numbered and others):
        return len(starts) <= 1
    return starts <= {repr(_data(each).get("start_time")) for each in numbered}


def _data(model: Path) -> dict[str, Any]:
    """Empty for a damaged zip, whose reader will name the fault."""
    with suppress(Exception), zipfile.ZipFile(model) as archive:
        data = next(each for each in archive.infolist() if Path(each.filename).name == "data")
        if data.file_size <= _LARGEST_DATA:
            return dict(json.loads(archive.read(data)))
    return {}
