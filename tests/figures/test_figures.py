"""History, comparisons, colourings, sizes and animations."""

import numpy as np
import pypdf
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import jdrl_gui
from jdrl_gui.runs import folders
from jdrl_gui.runs.folders import open_snapshot
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.settings import read_toml
from jdrl_gui.runs.storage.locations import EXAMPLES, example_names, saved_steps
from jdrl_gui.runs.training import Training
from tests.exported import column, rows_of


def test_thinning_keeps_the_first_the_last_and_the_best_evenly_spread():
    kept, steps = [], np.arange(1000)
    curves = {"step": steps, "greedy_return": -np.abs(steps - 137.0)}
    for step in steps.tolist():
        kept = folders.thinned(
            [*kept, step],
            {name: each[: step + 1] for name, each in curves.items()},
            {"greedy_return": 1},
        )
    assert len(kept) == folders.MOST_UNPLANNED + 3
    assert {0, 137, 999} <= set(kept)
    assert np.diff(kept).max() < 2 * 1000 / len(kept)


def test_a_run_thins_out_its_autosaves_and_keeps_its_early_and_even_steps(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "MOST_UNPLANNED", 2)
    training = Training(
        prepare({"env": "tamar-chain", "agent": "td", "steps": 10_000}), tmp_path / "run"
    )
    training.run(lambda: training._autosave() is None)
    steps = saved_steps(tmp_path / "run")
    planned = {50, 70, 100, 150, 200, 300, 500, 700, 1000, *range(0, 10_001, 400)}
    assert planned <= set(steps)
    assert len(set(steps) - planned) in (2, 3)  # as the best may be an autosave
    assert open_snapshot("run").checkpoint_steps == tuple(steps)


@pytest.mark.parametrize("example", ["windy-gridworld", "frozenlake"])
def test_the_maps_colours_are_each_states_own_law(jdrl, tmp_path, example):
    checkpoint, states = jdrl_gui.load(f"example:{example}"), [0, 3, 4, 6, 8]
    laws = [checkpoint._snapshot.law(np.array(state)) for state in states]
    expected = {
        "correlation": [law.correlation[2, 1] for law in laws],
        "upset": [
            np.delete(law.superiority[:, law.mean.argmax()], law.mean.argmax()).max()
            for law in laws
        ],
    }
    if example == "frozenlake":
        expected["spread"] = [
            law.std[action] for law, action in zip(laws, [0, 3, 0, 0, 3], strict=True)
        ]
    for colour, values in expected.items():
        jdrl(
            "export",
            f"example:{example}",
            "--view=map",
            "--actions=2,1",
            "--colour",
            colour,
            "--out=a.csv",
        )
        rows = rows_of(tmp_path / "a.csv")
        assert_allclose(column([rows[state] for state in states], colour), values, atol=1e-5)


def test_comparing_with_the_exact_answer(jdrl, tmp_path):
    jdrl("export", "example:frozenlake", "--view=correlation", "--against=exact", "--out=a.csv")
    exact = jdrl_gui.train("FrozenLake-v1", "jipe").law().correlation
    rows = [row for row in rows_of(tmp_path / "a.csv") if row["run"] == "exact"]
    assert_allclose(column(rows, "DOWN"), exact[1], atol=1e-9)


def test_curves_of_a_folder_of_seeds_have_their_mean_and_band(jdrl, tmp_path):
    runs = [
        jdrl_gui.train("tamar-chain", "td", steps=5000, seed=s, out=f"seeds/{s}") for s in range(3)
    ]
    jdrl("export", "seeds/0", "--view=curves", "--against=seeds", "--out=a.csv")
    rows = [row for row in rows_of(tmp_path / "a.csv") if row["run"] == "TD(λ) (3 seeds)"]
    rows = [row for row in rows if row["measure"] == "td_value_error"]
    finals = [run.curves["td_value_error"][-1] for run in runs]
    assert_allclose(
        [column(rows, name)[-1] for name in ("mean", "deviation")],
        [np.mean(finals), np.std(finals)],
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            "--against=example:frozenlake",
            "one is on windy-gridworld and the other on FrozenLake-v1",
        ),
        ("--against=calm", "differ in wind: 0.35 and 0.1"),
        ("--view=compare", "needs --against"),
        ("--camera=10", "AZIMUTH,ELEVATION"),
        ("--limits=2,1", "below its high one"),
        ("--size=huge", "Unknown size"),
        ("--animate=episode", "must end in .gif"),
    ],
)
def test_refusals(jdrl, flags, message):
    jdrl_gui.train("windy-gridworld", "jipe", env_args={"wind": 0.1}, out="calm")
    code, _, errors = jdrl("export", "example:windy-gridworld", flags, "--out=a.pdf")
    assert (code, message in errors) == (2, True)


@pytest.mark.parametrize("view", ["panel", "surface"])
def test_sizes_and_metadata(jdrl, view):
    def page(size):
        jdrl("export", "example:windy-gridworld", "--view", view, "--size", size, "--out=a.pdf")
        reader = pypdf.PdfReader("a.pdf")
        assert (
            "windy-gridworld · JIPE, iteration 42 · default policy · shared"
            in reader.metadata.subject
        )
        return reader.pages[0].mediabox

    assert [page(size).width / 72 for size in ("single", "double")] == pytest.approx([3.4, 7])
    slide = page("slide")
    assert slide.width / slide.height == pytest.approx(16 / 9)


def test_animations_have_a_frame_for_each_step(jdrl, tmp_path):
    jdrl_gui.train("windy-gridworld", "jipe", steps=4, out="run")
    for kind, count in (("training", 5), ("episode", len(open_snapshot("run").episode.actions))):
        assert jdrl("export", "run", "--view=episode", "--animate", kind, "--out=a.gif")[0] == 0
        with Image.open("a.gif") as gif:
            assert gif.n_frames == count
            assert b"shared coupling" in gif.info["comment"]
    assert (
        "lone checkpoint"
        in jdrl("export", "example:frozenlake", "--animate=training", "--out=b.gif")[2]
    )


def test_every_example_is_in_the_gallery():
    assert sorted(read_toml(EXAMPLES / "gallery.toml")) == example_names()
    thumbnails = {name + theme for name in example_names() for theme in ("", "-dark")}
    assert {path.stem for path in EXAMPLES.glob("*.png")} == thumbnails
