"""How a path names a checkpoint or a run."""

from pathlib import Path

from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.files import RESOURCES, explained
from jdrl_gui.base.other_files import refuse_unread

SUFFIX = ".jdrl"
EXAMPLES = RESOURCES / "examples"
EXAMPLE_PREFIX = "example:"


def example_names() -> list[str]:
    return sorted(path.stem for path in EXAMPLES.glob(f"*{SUFFIX}"))


def thumbnail_path(example: str, dark: bool = False) -> Path:
    return EXAMPLES / f"{example}{'-dark' if dark else ''}.png"


def expanded(location: str | Path) -> Path:
    """With ~ as a home folder. Where it names nobody's, it is part of the file's name."""
    try:
        return Path(location).expanduser()
    except RuntimeError:
        return Path(location)


def locate(location: str | Path) -> Path:
    """The file meant by a checkpoint's path, a run folder (its newest) or `example:NAME`."""
    if str(location).startswith(EXAMPLE_PREFIX):
        name = str(location).removeprefix(EXAMPLE_PREFIX)
        if name not in example_names():
            raise unknown_name("example", name, example_names())
        return EXAMPLES / f"{name}{SUFFIX}"
    path = expanded(location)
    with explained("read", path):
        if path.is_dir():
            checkpoints = sorted(path.glob(f"checkpoints/step-*{SUFFIX}"))
            if not checkpoints and (runs := runs_within(path)):
                raise JdrlError(
                    f"{path} is a folder of runs. Give one of them, such as {runs[0]}. The window, "
                    "and the views curves and history of `jdrl export`, take the whole folder."
                )
            if not checkpoints:
                raise JdrlError(
                    f"{path} is not a run folder: it has no checkpoints/step-*.jdrl. An RL Zoo "
                    "folder must hold the agent's .zip, as logs/ppo/CartPole-v1_1 does."
                )
            path = checkpoints[-1]
        elif path.is_file() and not _is_checkpoint(path):
            refuse_unread(str(location))
    return path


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


def _is_checkpoint(path: Path) -> bool:
    """By its content, since it may have been saved under any name."""
    with path.open("rb") as file:
        return file.read(64)[8:].startswith(b'{"__metadata__":{"jdrl"')
