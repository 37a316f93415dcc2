"""A review's HTML report, as a parser and as a browser read it."""

import base64
import io
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from PIL import Image

import jdrl_gui
from jdrl_gui.analysis.reviewing.review import Review
from jdrl_gui.figures.review_report import write_report
from tests.cases.marked_up import ACTIONS, FEATURES, PART

MODULE = "tests.cases.marked_up:"
NAME = "a 'b' & c"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        if text.strip() and self.tags[-1][0] != "style":
            self.texts.append((self.tags[-1][0], text))

    def text(self, *tags):
        return "\n".join(text for tag, text in self.texts if tag in tags or not tags)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / f"{NAME}.html"
    settings = {"episodes": 8, "reviewed": 1, "effort": 0.02, "fail_below": 10, "processes": 0}
    return path, jdrl_gui.review(MODULE + "idle", MODULE + "Ladder", out=path, **settings)


def check_inert(page):
    assert not {tag for tag, _ in page.tags} & {"script", "svg", "i", "link", "iframe"}
    for _, attributes in page.tags:
        assert not any(name.startswith("on") for name in attributes)
        assert attributes.get("src", "data:image/png;").startswith("data:image/png;")
        assert attributes.get("href", "#").startswith("#")


def test_it_leads_with_the_finding_and_keeps_every_name_as_text(made):
    path, report = made
    check_inert(page := Page(path.read_text(encoding="utf-8")))
    assert page.text("p").startswith(report["finding"])
    assert all(name in page.text() for name in (*ACTIONS, *FEATURES))
    assert list(report["mistakes"][0]["parts"]) == [PART]
    commands = [shlex.split(x) for x in page.text("pre").splitlines() if " inspect " in x]
    assert [each[2] for each in commands] == [f"{NAME}.jdrl"] * len(report["mistakes"])
    assert str(path.parent) not in page.text()
    images = [base64.b64decode(x["src"].partition(",")[2]) for tag, x in page.tags if tag == "img"]
    assert len(images) >= 4
    assert all(Image.open(io.BytesIO(each)).width > 1000 for each in images)


def test_the_names_of_files_stay_text_and_a_shortfall_comes_first(made, tmp_path):
    review = Review.saved_in(jdrl_gui.load(made[0].with_suffix(".jdrl"))._snapshot)
    names = {"env": "<script>env()</script>", "policy": "/home/me/\"><img src=x onerror='p()'>.zip"}
    setup = review.snapshot.setup
    setup = replace(setup, settings=setup.settings.model_copy(update=names))
    setup = replace(setup, inputs={names["policy"]: b""})
    setup.lineage.shortfall = "<i>It</i> scores far below its log."
    review = replace(review, snapshot=replace(review.snapshot, setup=setup)).changed(reviewed=())
    write_report(review, path := tmp_path / "a.html", "</pre><script>.jdrl")
    check_inert(page := Page(html := path.read_text(encoding="utf-8")))
    assert (
        page.text("h1")
        == f"Review of {names['policy'].removeprefix('/home/me/')} on {names['env']}"
    )
    assert "/home/me" not in html
    assert page.texts[1][1] == setup.lineage.shortfall
    assert "stopped before its end" in page.text()


def test_names_stay_text_in_an_exported_svg(made, tmp_path):
    checkpoint, path = jdrl_gui.load(made[0].with_suffix(".jdrl")), tmp_path / "a.svg"
    jdrl_gui.figure(checkpoint, "mistake").savefig(path)
    assert not re.search("<(script|b|i)>", path.read_text(encoding="utf-8"))
    assert PART in ElementTree.parse(path).getroot().itertext()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_shows_it_and_runs_nothing(made, tmp_path):
    """Without its content security policy, so that only the escaping protects it."""
    path, shot = tmp_path / "alone.html", tmp_path / "shot.png"
    html, removed = re.subn("<meta http-equiv.*", "", made[0].read_text(encoding="utf-8"))
    path.write_text(html, encoding="utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += [f"--user-data-dir={tmp_path / 'profile'}", "--window-size=1000,1800"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = ["chromium", *flags, f"--screenshot={shot}", "--dump-dom", path.as_uri()]
    page = Page(
        subprocess.run(command, capture_output=True, check=True, timeout=100).stdout.decode()
    )
    assert removed == 1
    check_inert(page)
    assert page.text("title") == f"Review of {MODULE}idle on {MODULE}Ladder"
    assert all(name in page.text() for name in (*ACTIONS, *FEATURES))
    colours = {y: x for x, y in Image.open(shot).convert("RGB").getcolors(1 << 24)}
    assert colours[0xD5, 0x5E, 0x00] > 1000  # the bars of the failures
