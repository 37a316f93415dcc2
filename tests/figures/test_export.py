import itertools
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pypdf
import pytest
from matplotlib.image import imread
from numpy.testing import assert_allclose
from scipy import stats

import jdrl_gui
from jdrl_gui.analysis.calibration import Calibration
from jdrl_gui.base.scene import Picture
from jdrl_gui.evaluation.shape_error import Shapes
from jdrl_gui.figures.export import export
from jdrl_gui.figures.look import Look
from jdrl_gui.figures.request import FigureRequest
from jdrl_gui.laws.mixture import MomentLaw
from jdrl_gui.laws.moments import Moments
from jdrl_gui.plots import heightfield
from jdrl_gui.plots.choices import Camera
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas
from jdrl_gui.plots.theme import LIGHT
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.plots.views.returns import surface
from tests.answers import planted
from tests.exported import column, rows_of
from tests.oracles import EXACT

GRIDWORLD = EXACT["windy-gridworld"]["shared"]


SINGLE_RUN_VIEWS = [view for view in VIEWS if view != "compare"]
ANY_TASKS_VIEWS = [name for name in SINGLE_RUN_VIEWS if name != "frontier"]


@pytest.mark.parametrize(
    ("example", "view"),
    [
        *itertools.product(["frozenlake", "gusty-cartpole", "tamar-chain"], ANY_TASKS_VIEWS),
        *itertools.product(["frozenlake", "tamar-chain", "ventures"], ["frontier"]),
        *itertools.product(["windy-gridworld", "cartpole", "mountain-car"], ["panel", "estimates"]),
    ],
)
def test_every_view_exports_with_real_text_and_its_numbers(jdrl, tmp_path, example, view):
    suits = VIEWS[view].suits(Focus.at(jdrl_gui.load(f"example:{example}")._snapshot))
    for name in ("out.pdf", "out.csv"):
        flags = "--view", view, "--out", name, "--rollouts", 30
        code, _, errors = jdrl("export", f"example:{example}", *flags)
        assert (code, f"There is no {view} view" in errors) == ((0, False) if suits else (2, True))
    if not suits:
        return
    text = pypdf.PdfReader("out.pdf").pages[0].extract_text()
    assert "shared coupling" in " ".join(text.split())
    assert "coupling" in (tmp_path / "out.csv").read_text().splitlines()[0]


def test_every_view_of_pong_exports(pong, tmp_path):
    """From one focus, as its rollouts are slow."""
    snapshot = pong._snapshot
    focus = Focus.at(snapshot, "@40", rollouts=2)
    laws = Moments.of(focus.law), Moments.of(focus.check.rollouts)
    shapes = tuple(each[None] for each in Shapes.of(focus.check.rollouts).errors(focus.law))
    scores = Calibration(snapshot, focus.state[None], snapshot.entries, *laws, shapes, 2)
    focus = planted(focus, "calibration", scores)
    for view in set(ANY_TASKS_VIEWS) - {"pair", "region"}:  # which need a hundred more
        if VIEWS[view].suits(focus):
            export(focus, view, tmp_path / f"{view}.csv")
    with pytest.raises(jdrl_gui.JdrlError, match="needs a finite environment"):
        export(focus, "frontier", tmp_path / "frontier.csv")
    assert rows_of(tmp_path / "frame.csv")[0]["dimension"] == "ball in play"
    export(focus, "panel", tmp_path / "out.pdf")
    page = pypdf.PdfReader("out.pdf").pages[0]
    assert "episode step 40" in " ".join(page.extract_text().lower().split())
    assert "DOWN+FIRE" in page.extract_text()


def test_svg_keeps_text_and_png_has_a_picture(jdrl):
    for name in ("out.svg", "out.PNG"):
        jdrl("export", "example:windy-gridworld", "--actions", "up,0", "--out", name)
    texts = [each.text for each in ElementTree.parse("out.svg").iterfind(".//{*}text")]
    assert {"return of UP", "return of RIGHT", "0.866"} <= set(texts)
    assert imread("out.PNG")[..., :3].std() > 0.1


def test_the_exported_numbers_of_the_gaussian_fit(jdrl, tmp_path):
    def exported(view):
        flags = "--view", view, "--show=learned", "--out=out.csv"
        jdrl("export", "example:windy-gridworld", *flags)
        return rows_of(tmp_path / "out.csv")

    mean, std = np.array(GRIDWORLD["mean"]), np.sqrt(GRIDWORLD["variance"])
    assert_allclose(column(exported("correlation"), "UP"), GRIDWORLD["correlation"][2], atol=1e-8)
    rows = exported("marginals")
    expected = stats.norm.pdf(column(rows, "return"), mean[2], std[2])
    assert_allclose(column(rows, "density of UP"), expected, atol=1e-6)
    rows = exported("surface")
    points = np.column_stack([column(rows, "return of RIGHT"), column(rows, "return of LEFT")])
    covariance = (np.outer(std, std) * GRIDWORLD["correlation"])[:2, :2]
    expected = stats.multivariate_normal(mean[:2], covariance).pdf(points)
    assert_allclose(column(rows, "density"), expected, atol=1e-5)


@pytest.mark.parametrize("state", ["2", "6"])
def test_a_law_with_no_spread_says_so(state):
    windless = jdrl_gui.train("windy-gridworld", "jipe", env_args={"wind": 0})
    jdrl_gui.figure(windless, state=state).savefig("out.pdf")
    text = pypdf.PdfReader("out.pdf").pages[0].extract_text()
    assert "undefined" in text
    assert "nan" not in text.split()


@pytest.mark.parametrize("azimuth", [-28, 60, 170])
def test_the_surface_peaks_where_the_axes_put_its_mode(azimuth):
    view = heightfield.Projection.fitted(Camera(azimuth, 25), 0, 0, 400, 300)

    def spike(x, y):
        return np.exp(-((x - 0.2) ** 2 + (y + 0.1) ** 2) / 0.004)

    picture = heightfield.render(spike, view, LIGHT.height, 1.0)
    rows, columns = np.nonzero(picture.pixels[..., 3] == 255)
    top = picture.x + columns[rows == rows.min()].mean(), picture.y + rows.min()
    assert_allclose(top, view(0.2, -0.1, 1.0), atol=2)


@pytest.mark.parametrize("name", ["cartpole", "windy-gridworld", "frozenlake"])
def test_the_surface_loses_nothing_by_skipping_the_empty_floor(name, monkeypatch):
    focus = Focus.at(jdrl_gui.load(f"example:{name}")._snapshot, show="learned")
    low, high = focus.framing.returns
    wide = focus.framing._replace(returns=(2 * low - high, high))
    focus, canvas = replace(focus, framing=wide), Canvas(500, 400, LIGHT)

    def shown():
        items = surface.surface(focus, canvas).body.items
        pixels = next(each.pixels for each in items if isinstance(each, Picture))
        return pixels.shape[1], pixels[pixels[..., 3] > 0]

    columns, part = shown()
    monkeypatch.setattr(heightfield, "_FOUND", -1.0)
    all_columns, whole = shown()
    assert columns < all_columns
    assert_allclose(part, whole, atol=1)


@pytest.mark.parametrize("correlation", [0.99, 0.9999])
def test_a_thin_ridge_has_a_smooth_outline_and_even_shading(gridworld, correlation):
    law = MomentLaw.of(np.zeros(4), np.where(np.eye(4), 1, correlation))
    focus = replace(Focus.at(gridworld._snapshot, show="learned"), learned=law).fitted()
    items = surface.surface(focus, Canvas(460, 350, detail=0.6)).body.items
    pixels = next(each.pixels for each in items if isinstance(each, Picture)).astype(float)
    top = len(pixels) // 2
    outline = pixels[:top, :, 3].sum(0) / 255
    assert np.abs(np.diff(outline[outline > 2], 2)).max() < 0.4
    solid = pixels[:top, :, 3] == 255
    inside = solid[:, 2:] & solid[:, 1:-1] & solid[:, :-2]
    assert np.abs(np.diff(pixels[:top, :, 1], 2, axis=1))[inside].mean() < 2.5


def test_a_command_names_the_same_pair_where_actions_are_numbered_from_1(tmp_path):
    rows = [f"s,{action},1,end,{action}" for action in (1, 2, 3)]
    (tmp_path / "mdp.csv").write_text(
        "\n".join(["state,action,probability,next_state,reward", *rows])
    )
    focus = Focus.at(jdrl_gui.train("mdp.csv", "jipe")._snapshot, actions=("2", "3"))
    assert FigureRequest.of(focus, "gap", "auto", None, None, Look()).focus(
        focus.snapshot
    ).pair == (1, 2)


@pytest.mark.parametrize("width", [1 / 110, 0.02, 0.1])
@pytest.mark.parametrize("detail", [0.6, 2.0])
def test_no_peak_slips_between_the_surfaces_samples(width, detail):
    view = heightfield.Projection.fitted(Camera(-28, 25), 0, 0, 400, 300)
    for x, y in np.random.default_rng(0).uniform(-0.45, 0.45, (8, 2)).tolist():

        def peak(across, along, x=x, y=y):
            return 0.2 * np.exp(-((across - x) ** 2 + (along - y) ** 2) / (2 * width**2))

        picture = heightfield.render(peak, view, LIGHT.height, detail, width)
        at = view(x, y, 0.2) - (picture.x, picture.y)
        column = picture.pixels[:, int(at[0] * detail), 3]
        assert column[max(int(at[1] * detail), 0) :][:5].max() == 255
        assert width > 0.05 or abs((column > 0).argmax() - at[1] * detail) < 3
