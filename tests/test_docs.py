"""The manual's examples run as written."""

import re
import shlex
from pathlib import Path

import pytest

from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.settings import read_config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_the_links_lead_somewhere(page, jdrl, tmp_path):
    text = page.read_text()
    for language, code in re.findall(r"^```(.*?)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if module := re.match(r"# (\w+\.py)\n", code):
            (tmp_path / module[1]).write_text(code)
        elif language == "python":
            exec(code, {})
        elif language.startswith(("csv ", "toml ")):
            (tmp_path / language.split()[1]).write_text(code)
        elif language == "toml":
            (tmp_path / "example.toml").write_text(code)
            prepare(read_config(tmp_path / "example.toml"))
        elif language == "sh":
            for line in code.splitlines():
                assert jdrl(*shlex.split(line, comments=True)[1:])[0] == 0, line
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", text):
        target = page.parent / (name or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
