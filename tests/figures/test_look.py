"""Figures for print: their panels, words, fonts and sizes, and their place in a notebook."""

import re
import subprocess
import sys
import warnings
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui.figures import fonts
from jdrl_gui.figures.look import Look
from jdrl_gui.figures.request import FigureRequest
from jdrl_gui.plots.plot import Axis, Canvas, axis_marks
from jdrl_gui.plots.theme import DARK, LIGHT
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.runs.storage.locations import saved_steps
from tests.exported import rows_of, text_of

GRID = "example:windy-gridworld"


def texts(figure):
    return [each for each in figure.findobj(Text) if each.get_text() and each.get_visible()]


def words(figure):
    return [each.get_text() for each in texts(figure)]


def assert_legible(figure):
    FigureCanvasAgg(figure).draw()
    page = figure.bbox.padded(1)
    for each in texts(figure):
        box = each.get_window_extent()
        assert each.get_fontsize() >= 7
        assert page.contains(*box.min) and page.contains(*box.max), each.get_text()  # noqa: PT018


@pytest.mark.parametrize("view", VIEWS)
def test_each_view_fits_one_column_in_type_of_seven_points(view, gridworld, brief_rounds):
    run = (
        jdrl_gui.load("example:tamar-chain") if view in ("estimates", "fixed-points") else gridworld
    )
    if view in ("reviewed", "evaluation", "mistake", "replay"):
        run = jdrl_gui.load("example:shortcut")
    if view == "history":
        run = jdrl_gui.train("windy-gridworld", "jipe", steps=5, out="run")
    if view in ("changes", "improvement"):
        run = jdrl_gui.improve("uniform", "windy-gridworld", gamma=0.9, steps=30_000)
    if view == "sweep":
        run = jdrl_gui.load("uniform", "Pendulum-v1", horizon=3)
    figure = jdrl_gui.figure(
        run, view, size="single", against="exact" if view == "compare" else None
    )
    assert figure.get_figwidth() == pytest.approx(3.4)
    assert_legible(figure)
    assert not re.search(r"\b(click|drag|keys|point at)\b", " ".join(words(figure)), re.IGNORECASE)


def test_panels_are_lettered_in_order_and_share_their_legend(gridworld):
    written = words(jdrl_gui.figure(gridworld, ["cdf", "gap", "marginals"], title="$5 a day$"))
    assert [x for x in written if x in ("a", "b", "c", "CDF", "Gap", "Marginals")] == [
        *("a", "CDF", "b", "Gap", "c", "Marginals")
    ]
    assert (written.count("RIGHT"), written.count("$5 a day$")) == (1, 1)


def test_the_command_takes_a_title_labels_a_palette_and_no_footer(jdrl):
    flags = "--view", "surface,cdf", "--title", "Wind", "--palette", "grey", "--no-footer"
    labels = 'RIGHT=LEFT,"LEFT=west, slowly",return=payoff'
    for out in ("a.pdf", "a.png", "a.csv"):
        assert jdrl("export", GRID, *flags, "--labels", labels, "--out", out)[0] == 0
    text = text_of("a.pdf")
    assert all(each in text for each in ("Wind", "LEFT wins 65%", "west, slowly wins 0%", "payoff"))
    assert not {"RIGHT", "jipe"} & set(re.findall(r"\w+", text))
    assert np.ptp(matplotlib.image.imread("a.png")[..., :3], axis=2).max() < 0.02
    assert "cdf of west, slowly" in {row["column"] for row in rows_of("a.csv")}
    typed = Look.of(None, True, labels, "grey").labels_as_typed
    assert Look.of(None, True, typed, "grey").labels["LEFT"] == "west, slowly"


def test_an_assumption_stays_when_the_footer_goes(gridworld):
    bare = words(jdrl_gui.figure(gridworld, "gap", show="learned", footer=False))
    assert "Gaussian shape assumed." in bare


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"{GRID} --labels RIGTH=east", "RIGHT"),
        (f"{GRID} --labels east", "OLD=NEW"),
        (f"{GRID} --palette gray", "grey"),
        (f"{GRID} --view gap,gpa", "gap"),
        (f"{GRID} --view states --sort risk", "cvar"),
        (f"{GRID} --view states --where cvar<low", "end in a number"),
        (f"{GRID} --view cdf,estimates", "linear learners"),
        (f"{GRID} --view pair --state 2", "episode has ended"),
        ("example:pong --view map", "has no map"),
        ("example:tamar-chain --view map --colour correlation", "knows no correlation"),
    ],
)
def test_what_cannot_be_drawn_is_refused(jdrl, arguments, message):
    code, _, errors = jdrl("export", *arguments.split(), "--out", "a.pdf")
    assert (code, message in errors, Path("a.pdf").exists()) == (2, True, False)


def test_a_matplotlibrc_changes_nothing():
    command = [sys.executable, "-m", "jdrl_gui", "export", "example:two-drugs", "--out"]
    subprocess.run([*command, "plain.png"], check=True)
    Path("matplotlibrc").write_text(
        "font.family: serif\nfont.size: 30\naxes.grid: True\nsavefig.bbox: tight\n"
        "text.usetex: True\n"
        "image.origin: lower\nxtick.direction: in\naxes.facecolor: red\nsavefig.transparent: True\n"
    )
    subprocess.run([*command, "styled.png"], check=True)
    assert Path("plain.png").read_bytes() == Path("styled.png").read_bytes()


@pytest.mark.parametrize("name", ["go the long way round " * 6, "W" * 90])
def test_long_names_stay_on_the_page(gridworld, name):
    views, labels = "surface,density,gap,correlation,risk", {"RIGHT": name, "LEFT": f"not {name}"}
    assert_legible(jdrl_gui.figure(gridworld, views, size="single", labels=labels, title=name))


@pytest.fixture
def system_fonts(monkeypatch):
    paths = []
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", lambda: paths)
    fonts.covering.cache_clear()
    yield paths
    fonts.covering.cache_clear()


def test_letters_that_no_font_has_get_one_warning(jdrl, gridworld, system_fonts):
    with pytest.warns(UserWarning, match="No font .* 右左") as caught:
        jdrl_gui.figure(gridworld, labels={"RIGHT": "右", "LEFT": "左"}).savefig("a.png")
    assert len(caught) == 1
    assert jdrl("export", GRID, "--labels", "UP=上", "--out", "a.pdf")[2].count("No font") == 1


def test_a_font_that_has_them_is_found(gridworld, system_fonts, tmp_path):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 800))
    pen.lineTo((800, 0))
    pen.closePath()
    font = FontBuilder(1000)
    font.setupGlyphOrder([".notdef", "right"])
    font.setupCharacterMap({ord("右"): "right"})
    font.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "right": pen.glyph()})
    font.setupHorizontalMetrics({".notdef": (500, 0), "right": (1000, 0)})
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "One Letter", "styleName": "Regular", "psName": "One"})
    font.setupOS2()
    font.setupPost()
    font.save(tmp_path / "one.ttf")
    system_fonts.append(str(tmp_path / "one.ttf"))
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        jdrl_gui.figure(gridworld, "cdf", labels={"RIGHT": "右"}).savefig("a.pdf")
    assert b"+One" in Path("a.pdf").read_bytes()


def test_a_view_is_drawn_into_the_users_axes(gridworld):
    with matplotlib.rc_context({"axes.labelsize": 17}):
        own = Figure()
        mine, theirs = own.subplots(1, 2)
        assert jdrl_gui.figure(gridworld, "cdf", ax=mine, title="Mine") is own
    x, y = mine.lines[0].get_data()
    assert_allclose(y[1::2], gridworld.law().marginal(0).cdf(x[1::2]))
    assert (mine.get_title(), mine.xaxis.label.get_fontsize(), theirs.lines[:]) == ("Mine", 17, [])
    jdrl_gui.figure(gridworld, "surface,gap,risk,map", ax=Figure().subplots(2, 2)).savefig("a.png")
    with pytest.raises(jdrl_gui.JdrlError, match="has 4 plots"):
        jdrl_gui.figure(gridworld, ax=theirs)


def test_a_checkpoint_and_its_laws_display_themselves(tmp_path):
    rows = "s,<i>safe,end,1,1", "s,bet,end,0.5,0", "s,bet,end,0.5,4"
    (tmp_path / "a.csv").write_text(
        "\n".join(["state,action,next_state,probability,reward", *rows])
    )
    run = jdrl_gui.train("a.csv", "jipe")
    assert "bet beats &lt;i&gt;safe 50% of the time" in run._repr_html_()
    assert "data:image/png" in run._repr_html_()
    assert "<th>bet</th><td>2</td><td>2</td><td>0</td>" in run.law()._repr_html_()
    assert "&lt;i&gt;safe" in run.rollouts(count=10)._repr_html_()


@pytest.mark.parametrize("theme", [LIGHT, DARK])
def test_no_two_actions_share_a_colour(theme):
    colours = np.array([theme.rgba(f"action:{each}") for each in range(64)])
    apart = np.linalg.norm(colours[:, None] - colours, axis=2) + 999 * np.eye(64)
    assert (apart.min() > 0, apart[:25, :25].min() > 28, apart[:8, :8].min() > 55) == (True,) * 3


def test_checkpoints_are_marked_on_the_axis_whatever_is_laid_over_the_curves():
    jdrl_gui.train("windy-gridworld", "joint-dvtd", steps=2000, out="short")
    run = jdrl_gui.train("windy-gridworld", "joint-dvtd", steps=200_000, out="long")
    focus = FigureRequest(against="long").focus(jdrl_gui.load("short")._snapshot)
    chart = VIEWS["curves"].plots(focus, Canvas(300, 200))[0].body
    assert (chart.x.rug, chart.x.limits[1]) == (tuple(saved_steps(Path("short"))), 1.02 * run.step)
    assert not any(np.isnan(line.x).any() for line in chart.lines)


@pytest.mark.parametrize(
    ("limits", "labels"),
    [((3, 60), "5 10 20 50"), ((0.31, 0.44), "0.35 0.4"), ((0.005, 20), "10⁻² 10⁻¹ 10⁰ 10¹")],
)
def test_a_logarithmic_axis_is_marked_at_round_values(limits, labels):
    assert [text for _, text in axis_marks(Axis("", limits, log=True), 5)] == labels.split()
