"""What users read is written in the field's usual words."""

import ast
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

import jdrl_gui
from jdrl_gui.base.files import RESOURCES
from jdrl_gui.envs.gym.options import GymnasiumOptions
from jdrl_gui.envs.registry import ENVS
from jdrl_gui.runs.kinds import RUN_KINDS
from jdrl_gui.runs.settings import TABLES, RunSettings

PACKAGE = Path(jdrl_gui.__file__).parent
AVOIDED = re.compile(r"\b(tasks?|laws?|spreads?|chances?|(shared|same) luck)\b|% point", re.I)
# Names that users type. They were released, so a text may have to quote them.
RELEASED = (".law()", "spread (standard deviation)", "prob proba pr chance")


def texts(path: Path) -> Iterator[tuple[int, str]]:
    """Each string of more than one word that is not a docstring. A single word is a key."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    docstrings = {each.value for each in nodes if isinstance(each, ast.Expr)}
    for node in nodes:
        is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
        if is_text and " " in node.value and node not in docstrings:
            yield node.lineno, node.value


def test_no_message_or_label_uses_a_private_word():
    found = [
        (f"{path.relative_to(PACKAGE)}:{line}", text)
        for path in PACKAGE.rglob("*.py")
        for line, text in texts(path)
    ]
    gallery = tomllib.loads((RESOURCES / "examples" / "gallery.toml").read_text(encoding="utf-8"))
    found += [(name, f"{each['title']} {each['look_for']}") for name, each in gallery.items()]
    released = re.compile("|".join(map(re.escape, RELEASED)))

    assert len(found) > 1000
    assert [(at, text) for at, text in found if AVOIDED.search(released.sub("", text))] == []


def test_every_setting_is_described_in_a_sentence():
    classes = [RunSettings, GymnasiumOptions, *(each.options for each in ENVS.values())]
    classes += [each.settings for each in RUN_KINDS.values()]

    assert [
        f"{options.__name__}.{name}"
        for options in classes
        for name, field in options.fields().items()
        if name not in TABLES and not re.fullmatch(r"[A-Z]\S*( \S+){3,}\.", field.description or "")
    ] == []
