"""Finds the `VecNormalize` statistics of a zip among the files around it."""

import re
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from jdrl_gui.base.archives import Members
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import read_bytes
from jdrl_gui.policies.sb3_records import Record, read_data
from jdrl_gui.policies.sb3_statistics import (
    LARGEST_FILE,
    Statistics,
    read_npz_statistics,
    read_statistics,
)

_USUAL_WORD = re.compile(r"vec[_-]?norm(ali[sz]e)?", re.IGNORECASE)
_HEADER = 128  # bytes, in which a pickle names its class


def find_statistics(path: Path, members: Members, record: Record) -> Statistics | None:
    """None if the zip at `path` has none, and does not show that it needs one."""
    parts = record.spaces.observations
    if (given := path.with_suffix(".normalize.npz")).exists():
        return read_npz_statistics(given)
    if (given := _own_name(path)).exists():
        return _read(given)
    for name in members:
        if name.endswith(".pkl") and _USUAL_WORD.search(name):
            return read_statistics(f"{name} in {path.name}", members[name]().read())
    if record.last_step.is_plain:
        return None
    found = {file: _read(file) for file in _candidates(path)}
    fitting = {file: x for file, x in found.items() if x.have_shapes_of(parts)}
    sure, possible = _sorted_out(path, record, fitting)
    if sure and all(_are_alike(found[sure[0]], found[each]) for each in sure[1:]):
        own = found[sure[0]]
        if _is_named_for(sure[0], path) or record.last_step.was_saved_with(own):
            return own
        return own._replace(reward_scale=None)  # which keeps growing as an agent improves
    if doubtful := sure or possible:
        raise JdrlError(
            f"jdrl cannot tell whether {_listed(doubtful)} holds the VecNormalize statistics of "
            f"{path.name}. {_steps(path)}"
        )
    if record.last_step.needs_statistics(parts):
        others = f" It found only another model's, in {_listed(found)}." if found else ""
        raise lacks_statistics(path, others)
    return None


def lacks_statistics(path: Path, remark: str = "") -> JdrlError:
    return JdrlError(
        f"{path.name} was trained under VecNormalize, judging by the observations saved in it, and "
        f"jdrl did not find its statistics.{remark} {_steps(path)}"
    )


def _steps(path: Path) -> str:
    empty = path.with_suffix(".normalize.npz")
    return (
        f"Copy the file that `VecNormalize.save` wrote for this agent to {_own_name(path)}. If its "
        f'observations were not normalised, run np.savez("{empty.as_posix()}") '
        "to say so."
    )


def _own_name(path: Path) -> Path:
    return path.with_suffix(".vecnormalize.pkl")


def _listed(files: Iterable[Path]) -> str:
    return " or ".join(map(str, files))


def _read(file: Path) -> Statistics:
    return read_statistics(str(file), read_bytes(file, LARGEST_FILE))


def _candidates(path: Path) -> list[Path]:
    """Beside the zip under any name, or in a subfolder that has no model, as the Zoo keeps them."""
    below = [
        file
        for file in path.parent.glob("*/*[nN]orm*.pkl")
        if _USUAL_WORD.search(file.stem)
        and (_is_named_for(file, path) or not any(file.parent.glob("*.zip")))
    ]
    beside = [
        file
        for file in path.parent.glob("*.pkl")
        if _is_named_for(file, path) or not _is_of_a_step(file)
        if _USUAL_WORD.search(file.stem) or _names_the_class(file)
    ]
    return sorted([*beside, *below])


def _is_of_a_step(file: Path) -> bool:
    return bool(re.search(r"_vecnormalize_\d+_steps$", file.stem))


def _names_the_class(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as opened:
        return b"VecNormalize" in opened.read(_HEADER)
    return False


def _is_named_for(file: Path, model: Path) -> bool:
    """As NAME/vecnormalize.pkl, NAME_vecnormalize.pkl and NAME_vecnormalize_N_steps.pkl are."""
    if file.parent != model.parent:
        return file.parent.name == model.stem
    own, other = (re.findall(r"[^\W_]+", x) for x in (_USUAL_WORD.sub("", file.stem), model.stem))
    return own == other


def _sorted_out(
    path: Path, record: Record, found: dict[Path, Statistics]
) -> tuple[list[Path], list[Path]]:
    """Split the files into those that best match this zip, and those that might."""
    last = record.last_step
    agreeing = [file for file, each in found.items() if not last.is_pair or last.agrees_with(each)]
    named = [file for file in agreeing if _is_named_for(file, path)]
    exact = [file for file, each in found.items() if last.was_saved_with(each)]
    if sure := [file for file in named if file in exact or _is_of_a_step(file)] or exact or named:
        return sure, []
    others = _other_models(path) if found else {}
    of_its_run, unclaimed, possible = [], [], []
    for file, statistics in found.items():
        rivals = {
            model: other
            for model, other in others.items()
            if statistics.have_shapes_of(other.spaces.observations)
        }
        owners = [
            other
            for model, other in rivals.items()
            if other.last_step.was_saved_with(statistics) or _is_named_for(file, model)
        ]
        strangers = [x for x in rivals.values() if x.started is None or x.started != record.started]
        contested = any(
            x.last_step.is_wrapped or x.last_step.agrees_with(statistics) for x in strangers
        )
        if record.started is not None and any(x.started == record.started for x in owners):
            of_its_run.append(file)  # as the final statistics are for the Zoo's best_model.zip
        elif owners:
            if last.agrees_with(statistics):  # so it needs statistics much like these
                possible.append(file)
        elif file in agreeing and not contested:
            unclaimed.append(file)
        else:
            possible.append(file)
    return of_its_run or unclaimed, possible


def _other_models(path: Path) -> dict[Path, Record]:
    found = {}
    for other in path.parent.glob("*.zip"):
        # A zip that cannot be read as a model owns no statistics.
        with suppress(Exception), zipfile.ZipFile(other) as archive:
            if other != path and archive.getinfo("data").file_size <= LARGEST_FILE:
                found[other] = Record.of(read_data(archive.read("data")))
    return found


def _are_alike(first: Statistics, second: Statistics) -> bool:
    own, other = ({k: x.tolist() for k, x in each.arrays.items()} for each in (first, second))
    return own == other and first.scales_rewards == second.scales_rewards
