"""What a paper asks of a figure: captions, axis labels, mathematics, fonts and style files."""

import base64
import io
import re
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pypdf
import pytest
from fontTools.ttLib import TTFont
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import jdrl_gui
from jdrl_gui.figures.caption import notes_of
from jdrl_gui.figures.layout import bar_marks
from jdrl_gui.figures.look import Look
from jdrl_gui.figures.request import FigureRequest
from jdrl_gui.figures.style_file import read_style
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas, ColourScale, notice
from jdrl_gui.plots.theme import LIGHT
from tests.exported import rows_of, text_of
from tests.figures.test_look import GRID, assert_legible, texts, words

THREE = "surface,marginals,correlation"
SHIPPED = Path(matplotlib.get_data_path())


def style(text):
    Path("mine.mplstyle").write_text(text)
    return "mine.mplstyle"


def fonts_of(path):
    """Of a PDF: whether each is embedded as TrueType, by its name."""
    listed = (
        x.get_object() for x in pypdf.PdfReader(path).pages[0]["/Resources"]["/Font"].values()
    )
    return {
        font["/BaseFont"].partition("+")[2]: "/DescendantFonts" in font
        and "/FontFile2" in font["/DescendantFonts"][0].get_object()["/FontDescriptor"]
        for font in listed
    }


def test_three_panels_at_two_columns_with_mathematics_in_the_title():
    run = jdrl_gui.load("example:gusty-cartpole")
    title = r"Returns at $\gamma = 0.95$, with $\frac{Z_1}{Z_2}$"
    figure = jdrl_gui.figure(
        run, THREE, state="0,0.5,0.05,-1", size="double", title=title, math=True
    )
    assert_legible(figure)
    assert {"return of LEFT", "return of RIGHT"} <= set(words(figure))
    assert min(len(figure.axes[1].get_xticks()), len(figure.axes[1].get_yticks())) >= 3
    figure.savefig("a.pdf")
    text = text_of("a.pdf")
    assert ("Returns at" in text, "$" in text, "gamma" in text) == (True, False, False)
    assert "cart position = 0 m, cart velocity = 0.5 m/s, pole angle = 0.05 rad" in text
    assert text.count("Learned Gaussian mixture") == 1
    assert all(fonts_of("a.pdf").values())


def test_the_caption_gives_each_sentence_once_after_the_panels_that_have_it():
    notes = "Exact. To St. Paul.", "Exact. To St. Louis. Take care.", "Sampled. It is 0.5."
    plots = [notice("", each, Canvas(1, 1)) for each in notes]
    assert notes_of("abc", plots, ["A run. Take care."]).replace("\u00a0", " ") == (
        "(a, b) Exact. (a) To St. Paul. (b) To St. Louis. (c) Sampled. It is 0.5."
    )


def test_a_comparisons_caption_repeats_nothing_of_the_first_run(gridworld):
    jdrl_gui.train("windy-gridworld", "jipe", coupling="first-step", out="other")
    jdrl_gui.figure(gridworld, "compare", against="other").savefig("a.pdf")
    caption = pypdf.PdfReader("a.pdf").metadata.subject
    assert caption.count("windy-gridworld") == 1
    assert caption.count("Exact distribution") <= 2
    assert "Compared with" in caption


def test_tables_and_sentences_get_half_of_the_page(gridworld):
    figure = jdrl_gui.figure(gridworld, "map,risk,advice", size="double")
    assert_legible(figure)
    assert figure.axes[2].get_position().x0 == pytest.approx(figure.axes[0].get_position().x0)


def test_a_caption_replaces_all_that_is_under_the_figure_and_an_empty_one_leaves_nothing(jdrl):
    heights = []
    for caption in ("Mine, $5 or $6.", ""):
        flags = "--view=gap", "--show=learned", "--caption", caption, "--out=a.pdf"
        assert "own caption: Gaussian shape assumed." in jdrl("export", GRID, *flags)[2]
        page = pypdf.PdfReader("a.pdf")
        assert caption in text_of("a.pdf")
        assert not re.search("assumed|JIPE", text_of("a.pdf"))
        assert "JIPE" in page.metadata.subject
        heights.append(page.pages[0].mediabox.height)
    assert heights[1] < heights[0] - 7


@pytest.mark.parametrize("typed", ["all; (b) second", {"": "all", "b": "second"}])
def test_axis_labels_are_for_every_panel_or_for_one(gridworld, typed):
    views = "surface,cdf,gap,correlation"
    figure = jdrl_gui.figure(gridworld, views, xlabel=typed, ylabel="(c)", zlabel="height")
    surface, cdf, gap, *_ = figure.axes
    assert [x.get_text() for x in surface.texts if x.get_rotation()] == [
        "all",
        "return of LEFT",
        "height",
    ]
    assert (cdf.get_xlabel(), gap.get_xlabel(), gap.get_ylabel()) == ("second", "all", "")
    assert cdf.get_ylabel()


def test_only_the_users_own_text_is_mathematics(jdrl):
    rows = "s,$x^$,end,1,1", "s,bet,end,0.5,0", "s,bet,end,0.5,4"
    Path("a.csv").write_text("\n".join(["state,action,next_state,probability,reward", *rows]))
    jdrl_gui.train("a.csv", "jipe", out="run")
    flags = "--view=density,gap,correlation", r"--labels=bet=$\beta$", r"--title=\$5 for $\alpha$"
    assert jdrl("export", "run", *flags, "--out=plain.pdf")[0] == 0
    assert all(x in text_of("plain.pdf") for x in (r"\$5 for $\alpha$", r"return of $\beta$"))
    for out in ("math.pdf", "math.csv"):
        assert jdrl("export", "run", *flags, "--math", "--out", out)[0] == 0
    text = text_of("math.pdf").replace(" ", "")
    assert all(x in text for x in ("$5forα", "returnofβ", "returnof$x^$", "$x^$−β"))
    assert r"return of $\beta$" in {row["column"] for row in rows_of("math.csv")}


def test_the_font_and_its_size_are_those_of_all_the_text(gridworld):
    usual = jdrl_gui.figure(gridworld, "surface,cdf", size="double")
    figure = jdrl_gui.figure(
        gridworld, "surface,cdf", size="double", font="stixgeneral", font_size=10
    )
    assert_legible(figure)
    sizes = [sorted({x.get_fontsize() for x in texts(each)}) for each in (usual, figure)]
    assert sizes[1] == pytest.approx(1.25 * np.array(sizes[0]))
    assert (figure.axes[1].xaxis.label.get_fontsize(), figure.get_figwidth()) == (10, 7)
    figure.savefig("a.pdf")
    assert fonts_of("a.pdf") == {"STIXGeneral-Regular": True, "STIXGeneral-Bold": True}


def test_an_svg_has_real_text_and_holds_its_fonts(gridworld):
    font = shutil.copy(SHIPPED / "fonts/ttf/DejaVuSerif.ttf", "mine.ttf")
    jdrl_gui.figure(gridworld, "cdf", font=font, title=r"At $\Psi$", math=True).savefig("a.svg")
    svg = ElementTree.parse("a.svg")
    assert {"return", "Ψ"} <= {"".join(x.itertext()).strip() for x in svg.iterfind(".//{*}text")}
    faces = re.findall(r'font-family: "(.*?)".*?base64,(.*?)\)', Path("a.svg").read_text("utf-8"))
    held = [TTFont(io.BytesIO(base64.b64decode(data))).getBestCmap() for _, data in faces]
    assert {name for name, _ in faces} == {"DejaVu Serif"}
    assert set(map(ord, "returnΨ")) <= {code for each in held for code in each}


def test_what_a_style_sets_shows_in_the_figure(gridworld):
    settings = """
        font.family: serif  # a comment
        font.serif: No Such Font, STIXGeneral
        font.size: 9
        axes.labelsize: large
        xtick.labelsize: 6
        axes.labelcolor: "#aa0000"
        axes.prop_cycle: cycler('linestyle', ['-', ':']) + cycler('color', ['102030', '#405060'])
        axes.facecolor: eeeeff
        axes.grid: True
        axes.spines.top: True
        xtick.direction: in
        lines.linewidth: 2.16
        figure.figsize: 6, 3
        figure.facecolor: ffffee
        savefig.dpi: 100
    """
    before = dict(matplotlib.rcParams.copy().items())
    usual = jdrl_gui.figure(gridworld, "cdf").axes[0]
    figure = jdrl_gui.figure(gridworld, "cdf,surface", style=style(settings))
    figure.savefig("a.png")
    axes, label = figure.axes[0], figure.axes[0].xaxis.label
    assert (label.get_fontname(), label.get_fontsize()) == ("STIXGeneral", pytest.approx(10.8))
    assert (to_hex(label.get_color()), axes.get_xticklabels()[0].get_fontsize()) == ("#aa0000", 6)
    assert {to_hex(x.get_color()) for x in figure.axes[1].texts if x.get_rotation()} == {"#aa0000"}
    assert {"#102030", "#405060"} <= {to_hex(each.get_color()) for each in axes.lines}
    assert axes.lines[0].get_linewidth() == pytest.approx(2 * usual.lines[0].get_linewidth())
    assert (axes.get_xgridlines()[0].get_visible(), axes.spines["top"].get_visible()) == (
        True,
        True,
    )
    assert (axes.xaxis.get_major_ticks()[0].get_tickdir(), to_hex(axes.get_facecolor())) == (
        "in",
        "#eeeeff",
    )
    pixels = matplotlib.image.imread("a.png")
    assert (pixels.shape[:2], to_hex(pixels[0, 0])) == ((300, 600), "#ffffee")
    assert dict(matplotlib.rcParams.copy().items()) == before

    flagged = jdrl_gui.figure(
        gridworld, "cdf", style="mine.mplstyle", font="DejaVu Serif", font_size=7
    )
    label = flagged.axes[0].xaxis.label
    assert (label.get_fontname(), label.get_fontsize()) == ("DejaVu Serif", 7)


def test_every_style_that_matplotlib_ships_is_read():
    names = [x.stem for x in (SHIPPED / "stylelib").glob("[!_]*.mplstyle")]
    assert len(names) > 20
    for name in names:
        expected = matplotlib.style.library[name]
        for key, value in read_style(name).settings.items():
            is_cycle = key == "axes.prop_cycle"
            assert value == (expected[key].by_key()["color"] if is_cycle else expected[key])


def test_a_style_runs_nothing(jdrl):
    Path("my_backend.py").write_text("open('ran', 'w')")
    settings = "text.usetex: True\nbackend: module://my_backend\npath.effects: [open('ran', 'w')]"
    code, _, errors = jdrl("export", GRID, "--view=cdf", "--style", style(settings), "--out=a.pdf")
    assert (code, Path("ran").exists()) == (0, False)
    assert "do not apply: text.usetex, backend, path.effects. LaTeX is never run" in errors


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("\nfont.size 9", "line 2. Each line should be KEY: VALUE"),
        ("font.sise: 9", "Did you mean 'font.size'"),
        ("font.size: big", "Bad font.size"),
        ("font.size: nan", "from 4 to 40"),
        ("font.weight: 5000", "from 0 to 1000"),
        ("grid.linestyle: (0, (0, 0))", "no length"),
        ("savefig.dpi: 1e9", "from 30 to 1200"),
        ("axes.facecolor: #eeeeee", "write a colour without it"),
        ("image.cmap: virids", "viridis"),
        ("axes.prop_cycle: cycler('color', [open('ran', 'w').name])", "should list its colours"),
        ("axes.prop_cycle: cycler('color', ['r'] * 10**12)", "should list its colours"),
        ("font.family: serif\nfont.serif: Nowhere", "Unknown font 'Nowhere'"),
        ("# nothing", "sets nothing"),
    ],
)
def test_a_bad_style_is_refused(jdrl, settings, message):
    code, _, errors = jdrl("export", GRID, "--style", style(settings), "--out=a.pdf")
    assert (code, message in errors, Path("ran").exists()) == (2, True, False), errors


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--style missing.mplstyle", "Cannot read missing.mplstyle"),
        ("--style file:///mine.mplstyle", "is a URL"),
        ("--font 'DejaVu Serf'", "Did you mean 'DejaVu Serif'"),
        ("--font missing.ttf", "Cannot read missing.ttf"),
        ("--font bad.ttf", "not a TrueType"),
        ("--font-size nan", "from 4 to 40"),
        ("--font-size 30 --size single", "leaves no room"),
        (r"--math --title '$\gama$'", r"Bad mathematics in '$\gama$': Unknown symbol: \gama"),
        ("--math --caption '$x^{2$'", "Bad mathematics in '$x^{2$'"),
        ("--math --xlabel 'in $'", r"Write \$ for the sign"),
        ("--view cdf,gap --xlabel '(c) x'", "no panel (c) to label. This figure has: a, b"),
        ("--view cdf,correlation --xlabel '(b) x'", "Panel (b) has no x axis"),
        ("--view cdf --zlabel z", "This figure has no z axis"),
        ("--xlabel one --xlabel two", "two labels"),
    ],
)
def test_what_cannot_be_had_is_refused(jdrl, flags, message):
    Path("bad.ttf").write_text("not a font")
    code, _, errors = jdrl("export", GRID, *shlex.split(flags), "--out=a.pdf")
    assert (code, message in errors, Path("a.pdf").exists()) == (2, True, False), errors


def test_a_colour_bar_marks_zero_where_it_is(gridworld):
    assert bar_marks(ColourScale("", (-1, 3), LIGHT.height)) == [(0, "−1"), (0.25, "0"), (1, "3")]
    assert bar_marks(ColourScale("", (1, 3), LIGHT.height)) == [(0, "1"), (1, "3")]
    figure = jdrl_gui.figure(gridworld, "correlation")
    assert_legible(figure)
    [zero] = (each.get_window_extent() for each in figure.texts if each.get_text() == "0")
    assert zero.intervalx.mean() == pytest.approx(figure.axes[1].bbox.intervalx.mean(), abs=1)


def test_a_wide_board_leaves_no_blank_band_and_four_panels_fit_a_page(gridworld):
    jdrl_gui.figure(jdrl_gui.load("example:cliff"), "map", size="single").savefig("a.png", dpi=72)
    inked = np.flatnonzero(matplotlib.image.imread("a.png")[..., :3].min((1, 2)) < 0.99)
    assert np.diff(inked).max() < 15
    assert jdrl_gui.figure(gridworld, size="single").get_figheight() < 9.5


def test_no_panel_is_drawn_twice(gridworld):
    written = words(jdrl_gui.figure(gridworld, "marginals,panel,correlation"))
    assert [written.count(x) for x in ("Marginals", "Correlation", "d", "e")] == [1, 1, 1, 0]


def test_a_request_keeps_the_whole_look(gridworld):
    own = {"axis_labels": ("; (b) x; y", "(a)", None), "font": "serif", "style": "ggplot"}
    look = Look.of("-a", True, None, "tol", caption="", math=True, font_size=9.5, **own)
    assert (
        FigureRequest.of(Focus.at(gridworld._snapshot), "cdf", "auto", None, None, look).look
        == look
    )


def test_the_users_own_axes_take_mathematics_and_a_font_but_no_style(gridworld):
    axes = Figure().subplots()
    own = {"xlabel": "$Z$", "labels": {"RIGHT": "$_a$"}, "font": "DejaVu Serif", "font_size": 12}
    jdrl_gui.figure(gridworld, "cdf", ax=axes, math=True, **own).savefig("a.png")
    label = axes.xaxis.label
    assert (label.get_text(), label.get_parse_math()) == ("$Z$", True)
    assert (label.get_fontname(), label.get_fontsize()) == ("DejaVu Serif", 12)
    with pytest.raises(jdrl_gui.JdrlError, match="your own"):
        jdrl_gui.figure(gridworld, "cdf", ax=axes, style="ggplot")
