"""The manual's commands and examples run, and print what it shows. Its links lead somewhere."""

import doctest
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import platformdirs
import pytest
import typer
from PySide6.QtCore import QCoreApplication, QEvent, QSettings
from PySide6.QtWidgets import QApplication

from jdrl_gui.cli.commands import commands
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.settings import read_config
from jdrl_gui.ui.window import Window
from tests.doc_examples import NOT_RUN, ROOT, STAND_INS, budget, clone

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
GENERATOR = runpy.run_path(str(ROOT / "docs/generate.py"))
CACHE = str(platformdirs.user_cache_path())
COMMANDS = typer.main.get_command(commands).commands
BLOCK = re.compile(r"^ *```(.*?)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
IS_A_COMMAND = re.compile(r"(\w+=\S+ )*(jdrl|python3?|pipx?|pytest|source) ")
PLACEHOLDER = re.compile(r"…|\[OPTIONS\]|(?<!\S)([A-Z]+|[A-Z]+=[A-Z]+)(?!\S)")
NUMBER = re.compile(r"[−-]?\d+([.,]\d+)*(e-?\d+)?")
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda x: str(x.relative_to(ROOT)))


class Example(NamedTuple):
    language: str
    code: str
    output: str = ""
    """What the page shows of a command's output."""


def examples_in(text: str) -> list[Example]:
    """Each command by itself, whether it is in a block or in a sentence, and the other blocks."""
    found = []
    for language, code in BLOCK.findall(text):
        if language == "console":
            for session in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:]:
                found.append(Example("sh", *session.split("\n", 1)))
        elif language in ("sh", "bash", "shell") or (not language and IS_A_COMMAND.match(code)):
            found += [Example("sh", x.split("  #")[0].strip()) for x in code.splitlines() if x]
        else:
            assert not re.search(r"^(\$ )?jdrl [a-z]", code, re.MULTILINE), "Label this block sh."
            found.append(Example(language, code))
    spans = (" ".join(x.split()) for x in re.findall(r"`([^`]+)`", BLOCK.sub("", text)))
    return found + [Example("inline", x) for x in dict.fromkeys(spans) if IS_A_COMMAND.match(x)]


def is_complete(command: str) -> bool:
    """A sentence may only name a command or a flag, which must then exist."""
    name, *words = shlex.split(command)[1:]
    known = [y for x in COMMANDS[name].params for y in (*x.opts, *x.secondary_opts)]
    assert {x.split("=")[0] for x in words if x.startswith("--")} <= set(known), command
    if not words or PLACEHOLDER.search(command):
        return False
    try:
        COMMANDS[name].make_context(name, words)
    except Exception as error:
        if "Missing" in type(error).__name__ or "requires an argument" in str(error):
            return False
        raise
    return True


def shows(shown: str, printed: str, exact: bool = True) -> bool:
    """… stands for any text. Unless the output is `exact`, only its words are compared."""
    if not exact:
        shown, printed = (NUMBER.sub("0", each) for each in (shown, printed))
    parts = (r"\s+".join(map(re.escape, each.split())) for each in shown.split("…"))
    return bool(re.fullmatch(".*".join(parts), printed.strip(), re.DOTALL))


@pytest.fixture(scope="module")
def made():
    """Folders of stand-ins, and the results of slow commands, which several pages share."""
    return {}


@pytest.fixture
def quick_and_harmless(monkeypatch, tmp_path, brief_rounds):
    QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, str(tmp_path))
    monkeypatch.setattr("jdrl_gui.ui.launch._leave_behind_unwanted_work", lambda: None)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setenv("HOME", str(tmp_path))  # for the trash
    monkeypatch.setenv("XDG_CACHE_HOME", CACHE)  # or the code would be compiled again
    (tmp_path / "data").mkdir()
    yield
    for window in QApplication.topLevelWidgets():
        if isinstance(window, Window):
            window.session.shut_down(wait=True)
            window.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def run(jdrl, made, tmp_path, tmp_path_factory, quick_and_harmless):
    """Runs a command, and gives what a terminal would show, and whether its numbers are real."""

    def run(command):
        makers = [make for pattern, make in STAND_INS.items() if re.search(pattern, command)]
        for make in makers:
            if make not in made:
                made[make] = tmp_path_factory.mktemp("stand-ins")
                make(made[make])
            shutil.copytree(made[make], tmp_path, dirs_exist_ok=True)
        if "runs/better" in command and command in made:  # the inventory example is on three pages
            folder, printed = made[command]
            shutil.copytree(folder / "runs", "runs", dirs_exist_ok=True)
            return printed, False
        code, output, remarks = jdrl(*shlex.split(f"{command} {budget(command)}")[1:])
        assert code == 0, f"{command}\n{remarks}"
        made[command] = tmp_path, remarks + output
        return remarks + output, not (makers or budget(command))

    return run


@every_page
def test_the_examples_run_and_print_what_is_shown(page, run, tmp_path):
    examples, variables = [], {}
    clone(tmp_path)
    for each in examples_in(page.read_text(encoding="utf-8")):
        if named := re.match(r"# (\w+\.py)\n", each.code) or re.match(r"\w+ (.+)", each.language):
            Path(named[1]).write_text(each.code, encoding="utf-8")
        else:
            examples.append(each)
    for language, code, shown in examples:
        if language == "python":
            exec(code, variables)
        elif language == "pycon":
            session = doctest.DocTestParser().get_doctest(code, variables, page.name, None, 0)
            assert not doctest.DocTestRunner().run(session).failed
        elif language == "toml":
            Path("example.toml").write_text(code)
            prepare(read_config(Path("example.toml")))
        elif language in ("sh", "inline", "py") and any(re.match(x, code) for x in NOT_RUN):
            assert all(
                (ROOT / x).exists() for x in re.findall(r"\b[a-z]+/[\w/]+\.(?:py|txt)", code)
            )
        elif language in ("sh", "inline", "py"):
            assert code.split()[0] == "jdrl", f"Add this to NOT_RUN, with the reason: {code}"
            if language == "sh" or is_complete(code):
                printed, exact = run(code)
                assert not shown or shows(shown, printed, exact), f"$ {code}\n{printed}"


def test_shown_output_must_match():
    assert shows("a 1.5 b\n…\nd …", "a 1.5  b\nc\nd e\n")
    assert not shows("a 1.5 b\n…", "a 1.6 b\nc")
    assert not shows("a 1.5 b", "a 1.5 b\nc")
    assert shows("a 1.5 b", "a −2,000 b", exact=False)
    assert not shows("a 1.5 b", "a 1.5 c", exact=False)


def test_a_command_is_found_wherever_it_stands():
    text = "```\njdrl list  # all\n```\n\n```console\n$ jdrl doctor\nfine\n```\nOr `jdrl list c51`."
    assert examples_in(text) == [
        Example("sh", "jdrl list"),
        Example("sh", "jdrl doctor", "fine\n"),
        Example("inline", "jdrl list c51"),
    ]
    assert is_complete("jdrl list c51")
    assert not any(map(is_complete, ["jdrl list NAME", "jdrl review --json", "jdrl versus"]))
    with pytest.raises(AssertionError):
        is_complete("jdrl review --jsn")


@every_page
def test_the_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", text):
        target = page.parent / (name or page.name)
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", BLOCK.sub("", target.read_text("utf-8")), re.M)
            anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in anchors, f"{name}#{anchor}"


@pytest.mark.parametrize("name", GENERATOR["PAGES"])
def test_a_generated_page_is_current(name):
    committed = (GENERATOR["REFERENCE"] / name).read_text(encoding="utf-8")
    assert committed == GENERATOR["text_of"](name), "Run: python docs/generate.py"


def test_each_control_that_is_named_in_bold_has_that_label():
    """Bold text that ends with a full stop is a paragraph's opening, and not a label."""
    source = "\n".join(x.read_text("utf-8") for x in ROOT.glob("jdrl_gui/**/*.py"))
    labels = {x.lower() for x in re.findall(r'"([^"\n]+)"', source.replace("&", ""))}
    pages = (x for x in PAGES if x.name not in ("CHANGELOG.md", "results.md"))
    bold = {x for page in pages for x in re.findall(r"\*\*([^*]+)\*\*", page.read_text("utf-8"))}
    named = {part for x in bold if not x.endswith(".") for part in " ".join(x.split()).split(" > ")}
    assert not {x for x in named if not {x.lower(), f"{x.lower()}…"} & labels}
