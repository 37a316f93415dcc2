"""Writes the reference pages that come from the code: `python docs/generate.py`."""

import inspect
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import typer
from pydantic.fields import FieldInfo
from PySide6.QtWidgets import QMainWindow, QMenu

from jdrl_gui.base.files import RESOURCES
from jdrl_gui.base.options import Options
from jdrl_gui.cli.commands import commands
from jdrl_gui.envs.gym.options import GymnasiumOptions
from jdrl_gui.envs.registry import ENVS
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.reproduce.registry import EXPERIMENTS
from jdrl_gui.runs.kinds import RUN_KINDS
from jdrl_gui.runs.settings import read_toml
from jdrl_gui.ui.commands import Commands
from jdrl_gui.ui.launch import application

REFERENCE = Path(__file__).parent / "reference"
NOTICE = "<!-- Written by docs/generate.py. Change the text in the code, and run that again. -->"
_BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def escaped(text: str) -> str:
    """Plain text as Markdown. Anything in backticks is left as it is."""
    parts = re.split(r"(`[^`]*`)", " ".join(text.split()))
    return "".join(x if x.startswith("`") else re.sub(r"([*$<\[\\])", r"\\\1", x) for x in parts)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = header, ["---"] * len(header), *rows
    cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def link(title: str) -> str:
    anchor = re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
    return f"[`{title}`](#{anchor})"


def flag_row(parameter: Any) -> tuple[str, str]:
    text = escaped(parameter.help or "")
    if parameter.param_type_name == "argument":
        return f"`{argument_name(parameter)}`", text
    names = ", ".join(f"`{each}`" for each in (*parameter.opts, *parameter.secondary_opts))
    if not parameter.is_flag:
        names = f"{names[:-1]} {parameter.metavar or parameter.name.upper()}`"
        if parameter.required:
            text += " Required."
        elif parameter.default is not None and "default" not in text:
            text += f" The default is `{parameter.default}`."
    return names, text


def argument_name(parameter: Any) -> str:
    name = (parameter.metavar or parameter.name.upper()).strip("[]")
    return name if parameter.required else f"[{name}]"


def command_blocks() -> Iterator[str]:
    found: dict[str, Any] = typer.main.get_command(commands).commands  # type: ignore[attr-defined]
    about = {name: inspect.cleandoc(each.help).split("\n\n") for name, each in found.items()}
    yield "# Commands"
    yield (
        "With no command, `jdrl` opens the window. `--help` prints a command's section of this "
        "page, and `--version` prints the version. [The command line](command-line.md) explains "
        "PATH, states, the run options and the exit status."
    )
    yield table(["Command", "Purpose"], ((link(f"jdrl {x}"), escaped(about[x][0])) for x in found))
    uses = Counter(flag_row(x) for each in found.values() for x in each.params)

    def is_shared(parameter: Any) -> bool:
        is_flag = parameter.param_type_name == "option"
        return bool(parameter.rich_help_panel) or (is_flag and uses[flag_row(parameter)] > 2)

    for name, command in found.items():
        arguments = [x for x in command.params if x.param_type_name == "argument"]
        yield f"## jdrl {name}"
        if arguments:
            yield f"Usage: `jdrl {name} {' '.join(map(argument_name, arguments))} [OPTIONS]`"
        yield from map(escaped, about[name])
        if own := [x for x in command.params if not is_shared(x)]:
            yield table(["Argument or flag", "Meaning"], map(flag_row, own))
        if shared := [x for x in command.params if is_shared(x)]:
            flags = ", ".join(f"`{y}`" for x in shared for y in (*x.opts, *x.secondary_opts))
            yield f"It also takes these [shared flags](#shared-flags): {flags}."
    yield "## Shared flags"
    rows = {flag_row(x) for each in found.values() for x in each.params if is_shared(x)}
    yield table(["Flag", "Meaning"], sorted(rows))


def setting_row(name: str, field: FieldInfo) -> tuple[str, str, str, str]:
    marks = [(sign, getattr(x, key, None)) for x in field.metadata for key, sign in _BOUNDS.items()]
    bounds = ", ".join(f"{sign} {value:,.12g}" for sign, value in marks if value is not None)
    default = field.default
    shown = ",".join(map(str, default)) if isinstance(default, list | tuple) else str(default)
    shown = shown.lower() if isinstance(default, bool) else shown
    shown = f"{default:g}" if isinstance(default, float) else shown
    dagger = " †" if "structural" in field.metadata else ""
    meaning = escaped(field.description or "")
    return f"`{name}`{dagger}", f"`{shown}`" if shown not in ("None", "") else "", bounds, meaning


def settings_blocks(owners: Iterable[tuple[str, str, type[Options]]]) -> Iterator[str]:
    """A setting that an earlier section describes in the same words is only referred to."""
    first_owner: dict[tuple[str, ...], str] = {}
    for name, summary, options in owners:
        rows = [setting_row(*each) for each in options.fields().items()]
        repeated: dict[str, list[str]] = {}
        for row in rows:
            if (owner := first_owner.setdefault(row, name)) != name:
                repeated.setdefault(owner, []).append(row[0])
        yield f"### {name}"
        yield f"{escaped(summary).rstrip('.')}.{'' if rows else ' It has no settings.'}"
        if own := [row for row in rows if first_owner[row] == name]:
            yield table(["Setting", "Default", "Range", "Meaning"], own)
        for owner, names in repeated.items():
            yield f"As for {link(owner)}: {', '.join(names)}."


def settings_page() -> Iterator[str]:
    yield "# Settings"
    yield (
        "Give an agent's settings as `--set KEY=VALUE`, and an environment's as `--env-arg "
        "KEY=VALUE`. `jdrl list`, followed by a name, prints the same lists."
    )
    yield "## Agents"
    yield (
        "These are the general defaults. Many environments replace some of them: the window's form "
        "shows the values in force, and a run's `settings.toml` records them. A † marks a setting "
        "that cannot change when a run is resumed."
    )
    yield from settings_blocks((x.name, x.summary, x.settings) for x in RUN_KINDS.values())
    yield "## Environments"
    others = "Any other Gymnasium environment", "Further settings go to its constructor"
    envs = [(x.name, x.summary, x.options) for x in ENVS.values()]
    yield from settings_blocks([*envs, (*others, GymnasiumOptions)])


def view_blocks() -> Iterator[str]:
    yield "# Views"
    yield (
        "Each view appears in the window under its title, and [is exported](figures.md) by its "
        "name, with `--view`. F1 in the window shows the same explanations."
    )
    rows = ((f"`{x.name}`", escaped(x.title), escaped(x.help)) for x in VIEWS.values())
    yield table(["Name", "Title", "How to read it"], rows)


def example_blocks() -> Iterator[str]:
    gallery = read_toml(RESOURCES / "examples/gallery.toml")
    yield "# Examples and experiments"
    yield "## Examples"
    yield "These finished runs ship with jdrl. Any command takes one as its PATH."
    rows = (
        (f"`example:{x}`", escaped(y["title"]), escaped(y["look_for"])) for x, y in gallery.items()
    )
    yield table(["PATH", "Subject", "What to look for"], rows)
    yield "## Experiments"
    yield (
        "[`jdrl reproduce`](commands.md#jdrl-reproduce) remakes these tables and figures of [the "
        "paper and the thesis](../methods/bibliography.md). It writes NAME.pdf, NAME.csv and "
        "NAME.txt, and prints what it found."
    )
    yield table(
        ["Name", "Subject"], ((f"`{x}`", escaped(y.summary)) for x, y in EXPERIMENTS.items())
    )


def menu_rows(menu: QMenu, within: str = "") -> Iterator[tuple[str, str, str]]:
    submenus = {each.menuAction(): each for each in menu.findChildren(QMenu)}
    for action in menu.actions():
        title, keys = within + action.text(), action.shortcut().toString()
        tip = re.sub(r" \([^ ]*\)$", "", action.toolTip())  # it ends with the system's own keys
        if action in submenus:
            yield from menu_rows(submenus[action], f"{title} > ")
        elif keys or tip != action.text().rstrip("…"):
            yield escaped(title), f"`{keys}`" if keys else "", escaped(tip)


def menu_blocks() -> Iterator[str]:
    application()
    window = QMainWindow()
    Commands(window)
    yield "# Menus and shortcuts"
    yield "[The window](window.md) describes what these act on. On macOS, Ctrl is the Command key."
    for menu in window.menuBar().findChildren(QMenu):
        if menu.parent() is window.menuBar() and menu.title():
            yield f"## {menu.title().replace('&', '')}"
            yield table(["Item", "Keys", "Effect"], menu_rows(menu))


PAGES: dict[str, Callable[[], Iterator[str]]] = {
    "commands.md": command_blocks,
    "settings.md": settings_page,
    "views.md": view_blocks,
    "examples.md": example_blocks,
    "menus.md": menu_blocks,
}


def text_of(page: str) -> str:
    return "\n\n".join([NOTICE, *PAGES[page]()]) + "\n"


if __name__ == "__main__":
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    for page in PAGES:
        (REFERENCE / page).write_text(text_of(page), encoding="utf-8")
