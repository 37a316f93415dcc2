"""The words for each run in the list."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePath
from typing import NamedTuple

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.private_paths import revealed
from jdrl_gui.runs.folders import user_runs
from jdrl_gui.runs.naming import algorithm_name, distinguishing_names
from jdrl_gui.runs.settings import TABLES, RunSettings, read_toml
from jdrl_gui.runs.storage.locations import runs_within
from jdrl_gui.runs.storage.lock import read_status
from jdrl_gui.runs.storage.notes import Notes, read_notes


class Listed(NamedTuple):
    location: str
    label: str
    about: tuple[str, ...] = ()
    """For its tooltip."""


def run_name(agent: str, env: str) -> str:
    """As in "JIPE on windy-gridworld". An environment in a file goes by the file's name."""
    path = PurePath(env)
    return f"{algorithm_name(agent)} on {path.name if path.suffix else env}"


def listed(paths: Sequence[Path], active: dict[Path, str]) -> list[Listed]:
    """Runs of one agent on one environment say how they differ.

    `active` has a word, such as "training", for any that the window is working on.
    """
    headings = {path: _heading(path) for path in paths}
    alike: dict[str, dict[Path, RunSettings]] = defaultdict(dict)
    for path in paths:
        with suppress(JdrlError, OSError):
            file = min(runs_within(path), default=path) / "settings.toml"
            alike[headings[path][0]][path] = _settings(file, file.stat().st_mtime_ns)
    differences: dict[Path, str] = {}
    for runs in alike.values():
        names = distinguishing_names(_with_same_keys(list(runs.values())))
        differences |= zip(runs, names, strict=True)
    minutes = Counter((name, time[:-3]) for name, time in headings.values())
    found = []
    for path, (name, time) in headings.items():
        try:
            notes = read_notes(path) if path.is_dir() else Notes()
        except JdrlError as error:
            notes = Notes(note=str(error))
        when = time if minutes[name, time[:-3]] > 1 else time[:-3]
        about = " · ".join(filter(None, [when, *_state(path, active.get(path, ""))]))
        lines = notes.name or name, differences.get(path, ""), about, notes.note
        label = "\n".join(" ".join(line.split()) for line in lines if line)
        found.append(Listed(str(path), label, (notes.name, lines[1], notes.note, str(path))))
    return found


def listed_files(exists: Mapping[Path, bool]) -> list[Listed]:
    """Recent files. Those that are not the window's own runs say which folder they are in."""
    own = [path for path, is_there in exists.items() if is_there and path.parent == user_runs()]
    runs = dict(zip(own, listed(own, {}), strict=True))
    return [
        runs.get(path)
        or Listed(
            str(path),
            f"{_heading(path)[0]}\n{path.parent if is_there else 'Moved or deleted'}",
            (str(path),),
        )
        for path, is_there in exists.items()
    ]


def _heading(path: Path) -> tuple[str, str]:
    """What it is, and when it began if its name says so."""
    match path.name.split("_"):
        case [day, time, env, agent, *_] if day[:4].isdecimal() and len(time) == 8:
            return f"{env} · {algorithm_name(agent)}", f"{day} {time.replace('-', ':')}"
    return path.name, ""


def _state(path: Path, activity: str) -> list[str]:
    if seeds := runs_within(path):
        if activity:
            return ["several runs", activity]
        whole = all(read_status(each) == "finished" for each in seeds)
        return [f"{len(seeds)} runs" if whole else "several runs, unfinished"]
    status = read_status(path)
    return [activity or {"finished": "", "running": "unfinished"}.get(status, status)]


@lru_cache(maxsize=512)
def _settings(file: Path, _modified: int) -> RunSettings:
    return RunSettings.checked(revealed(read_toml(file)))


def _with_same_keys(runs: list[RunSettings]) -> list[RunSettings]:
    """TOML leaves out a setting that is not set."""
    unset = {x: dict.fromkeys(key for run in runs for key in getattr(run, x)) for x in TABLES}
    return [run.model_copy(update={x: unset[x] | getattr(run, x) for x in TABLES}) for run in runs]
