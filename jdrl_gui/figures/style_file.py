"""Reads a matplotlib style file, without matplotlib's own reader.

That one fetches URLs, imports packages and evaluates cyclers. Here a style is only ever data, and
only the settings that a figure can show are kept.
"""

import ast
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib import rcsetup

from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.files import read_bytes
from jdrl_gui.figures.look import FONT_SIZES
from jdrl_gui.runs.storage.locations import expanded

_LARGEST_FILE = 1 << 20
_BEFORE_COMMENT = re.compile(r"""(?:"[^"]*"|'[^']*'|[^#])*""")
_SHOWN = re.compile(
    r"""font\.(family|serif|sans-serif|monospace|cursive|fantasy|size|weight|style|stretch)
    | text\.color | mathtext\.\w+ | grid\.\w+ | image\.cmap
    | axes\.(facecolor|edgecolor|linewidth|axisbelow|prop_cycle|spines\.\w+|grid(\.\w+)?)
    | axes\.(label(size|weight|color|pad)|title(size|weight|color|location))
    | [xy]tick\.(top|bottom|left|right|direction|color|labelcolor|labelsize)
    | [xy]tick\.(major\.(size|width|pad)|minor\.(size|width|visible))
    | lines\.(linewidth|markersize|dashed_pattern|dotted_pattern|(solid|dash)_(cap|join)style)
    | legend\.(fontsize|labelcolor) | figure\.(facecolor|figsize|titlesize|titleweight)
    | savefig\.(dpi|facecolor|transparent)""",
    re.VERBOSE,
)
_ALWAYS_SO = {
    "text.usetex": "false",
    "legend.frameon": "false",
    "pdf.fonttype": "42",
    "ps.fonttype": "42",
    "svg.fonttype": "none",
}
_RANGES = {
    r"font\.size|.*(label|title|font)size": FONT_SIZES,
    r".*dpi": (30, 1200),
    r".*figsize": (1, 20),
    r".*(weight|stretch)": (0, 1000),
    r".*alpha": (0, 1),
    r".*pattern": (0.1, 30),
    r".*pad": (-10, 30),
    r".*": (0, 30),
}
_MOST_NAMED = 6


class StyleFile(NamedTuple):
    settings: dict[str, Any]
    """By their names in `rcParams`. `axes.prop_cycle` is a list of colours."""
    warning: str = ""


def read_style(location: str) -> StyleFile:
    """From a path, or else the name of a style that matplotlib ships."""
    shipped = {x.stem: x for x in Path(matplotlib.get_data_path(), "stylelib").glob("*.mplstyle")}
    path = expanded(location)
    if "://" in location:
        raise JdrlError(f"The style '{location}' is a URL. Download it, and give the file.")
    if location in shipped and not path.is_file():
        path = shipped[location]
    try:
        text = read_bytes(path, _LARGEST_FILE).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise JdrlError(f"The style file {path} is not UTF-8 text.") from None
    settings: dict[str, Any] = {}
    ignored: dict[str, str] = {}
    for number, line in enumerate(text.splitlines(), 1):
        content = _BEFORE_COMMENT.match(line)
        if not content or not content[0].strip():
            continue
        key, colon, value = map(str.strip, content[0].partition(":"))
        value = value[1:-1] if re.fullmatch(r'"[^"]*"', value) else value
        try:
            if not colon:
                raise JdrlError("Each line should be KEY: VALUE.")
            if key not in matplotlib.rcParamsDefault:
                raise unknown_name("setting", key, matplotlib.rcParamsDefault)
            if _SHOWN.fullmatch(key):
                settings[key] = _checked(key, value)
            else:
                ignored[key] = value.lower()
        except JdrlError as error:
            raise JdrlError(f"Bad style file {path}, line {number}. {error}") from None
    if not (settings or ignored):
        raise JdrlError(f"The style file {path} sets nothing.")
    return StyleFile(settings, _warning([x for x in ignored if ignored[x] != _ALWAYS_SO.get(x)]))


def _checked(key: str, value: str) -> Any:
    if not value:
        hint = " A # begins a comment, so write a colour without it." if "color" in key else ""
        raise JdrlError(f"{key} has no value.{hint}")
    try:
        if key == "axes.prop_cycle":
            return _colours_of(value)
        found = matplotlib.RcParams({key: value})[key]  # type: ignore[index]
        if key == "grid.linestyle" and isinstance(found, tuple) and not sum(found[1]) > 0:
            raise ValueError("its dashes have no length")
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError) as error:
        cause = str(error).removeprefix(f"Key {key}: ").rstrip(".")
        raise JdrlError(f"Bad {key}: {cause}.") from None
    if key == "image.cmap" and found not in matplotlib.colormaps:
        raise unknown_name("colour map", found, matplotlib.colormaps)
    low, high = next(ends for keys, ends in _RANGES.items() if re.fullmatch(keys, key))
    for each in found if isinstance(found, list) else [found]:
        if type(each) in (int, float) and not low <= each <= high:
            raise JdrlError(f"{key} must be from {low:g} to {high:g}.")
    return found


def _colours_of(cycler: str) -> list[Any]:
    """The list that is written out in it. Nothing is evaluated."""
    for node in ast.walk(ast.parse(cycler, mode="eval")):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "cycler":
            given = {each.arg: each.value for each in node.keywords}
            if len(node.args) == 2:
                given[getattr(node.args[0], "value", "")] = node.args[1]
            listed = given.get("color") or given.get("c")
            with suppress(ValueError):  # it is not a literal
                if listed and (colours := rcsetup.validate_colorlist(ast.literal_eval(listed))):
                    return list(colours)
    raise ValueError("it should list its colours, as in cycler('color', ['0072b2', 'e69f00'])")


def _warning(ignored: list[str]) -> str:
    latex = "LaTeX is never run, and --math needs none." if "text.usetex" in ignored else ""
    named, more = ", ".join(ignored[:_MOST_NAMED]), len(ignored) - _MOST_NAMED
    named += f" and {more} more" if more > 0 else ""
    return f"These settings of the style do not apply: {named}. {latex}".strip() if ignored else ""
