import configparser
import json
import os
import shlex
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui.agents.deep.autograd.devices import available_devices
from tests.oracles import EXACT

JDRL = [sys.executable, "-m", "jdrl_gui"]
TRAIN = "train --out run --env CartPole-v1 --agent joint-gmm"


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_train_then_inspect(jdrl):
    flags = "--env windy-gridworld --agent jipe --coupling same-state --out run"
    code, output, errors = jdrl("train", *flags.split())
    assert (code, output) == (0, "")
    assert "Converged" in errors
    report = strict_json(jdrl("inspect", "run", "--rollouts", 4000, "--json")[1])
    exact = EXACT["windy-gridworld"]["same-state"]
    labels = [report[key] for key in ("state", "coupling", "source", "shape")]
    assert labels == ["6", "same-state", "exact", "atoms"]
    assert report["actions"] == ["RIGHT", "LEFT", "UP", "DOWN"]
    assert_allclose(report["correlation"], exact["correlation"], atol=1e-8)
    assert_allclose(report["rollouts"]["correlation"], exact["correlation"], atol=0.08)
    assert "0.475" in jdrl("inspect", "run")[1]


def test_what_is_undefined_is_null(jdrl):
    report = strict_json(jdrl("inspect", "example:windy-gridworld", "--state", 2, "--json")[1])
    assert report["terminal"]
    assert report["correlation"] == [[None] * 4] * 4


def test_a_step_of_the_episode_and_its_typed_state_have_one_law(jdrl):
    stored = strict_json(jdrl("inspect", "example:cartpole", "--state", "@7", "--json")[1])
    typed = jdrl("inspect", "example:cartpole", "--state", stored["state"], "--json")[1]
    assert strict_json(typed) == stored
    assert "deterministic" in stored["caveat"]


def test_the_cartpole_example_balances(jdrl):
    report = strict_json(jdrl("evaluate", "example:cartpole", "--episodes", 20, "--json")[1])
    assert len(report["returns"]) == 20
    assert 475 <= report["mean_return"] <= 500


def test_flags_win_over_the_config_file(jdrl, tmp_path):
    (tmp_path / "run.toml").write_text(
        'env = "windy-gridworld"\nagent = "jipe"\ngamma = 0.5\n[env_args]\nsize = 4\nwind = 0.1'
    )
    jdrl("train", "--config", "run.toml", "--gamma", 0.8, "--env-arg", "wind=0.2", "--out", "run")
    settings = jdrl_gui.load("run").settings
    assert (settings["gamma"], settings["env_args"]) == (
        0.8,
        {"size": 4, "wind": 0.2, "goal": None},
    )


def test_list_and_doctor(jdrl):
    listed = jdrl("list")[1]
    assert all(name in listed for name in ("gusty-cartpole", "joint-gmm", "example:cartpole"))
    assert "components" in jdrl("list", "joint-gmm")[1]
    findings = jdrl("doctor")[1]
    assert "can open, on Qt's offscreen platform" in findings
    assert "can be drawn, with" in findings


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train --out run --env cartpole --agent joint-gmm", "Did you mean 'CartPole-v1'"),
        ("train --out run --env bandit --agent jpie", "Did you mean 'jipe'"),
        ("train --out run --env bandit", "No --agent"),
        ("train --out run --env Pendulum-v1 --agent joint-gmm", "continuous actions"),
        ("train --out run --env CartPole-v1 --agent jipe", "needs a finite environment"),
        ("train --out run --env bandit --agent jipe --policy greedy", "fixed policy"),
        ("train --out run --env windy-gridworld --agent jipe --env-arg goal=9", "0 to 8"),
        ("train --out run --env windy-gridworld --agent jipe --env-arg wnd=1", "mean 'wind'"),
        (f"{TRAIN} --set componets=2", "Did you mean 'components'"),
        (f"{TRAIN} --set components=0", "greater than or equal to 1"),
        (f"{TRAIN} --set learning_rate=nan", "finite"),
        (f"{TRAIN} --set components", "KEY=VALUE"),
        (f"{TRAIN} --gamma 1.5", "less than or equal to 1"),
        (f"{TRAIN} --coupling none", "'shared', 'same-state' or 'first-step'"),
        (f"{TRAIN} --policy optimal", "only on finite environments"),
        (f"{TRAIN} --config nowhere.toml", "No such file"),
        (f"{TRAIN} --config file", "as TOML"),
        ("train --out file/run --env bandit --agent jipe", "Cannot create the folder file/run"),
        ("inspect example:cartpol", "Did you mean 'cartpole'"),
        ("inspect example:cartpole --state 1,2,3", "has length 3"),
        ("inspect example:cartpole --state 0,0,nan,0", "finite"),
        ("inspect example:cartpole --state @9999", "runs from @0"),
        ("inspect example:windy-gridworld --state 9", "from 0 to 8"),
        ("inspect example:windy-gridworld --rollouts 0", "from 2 to"),
        ("inspect file", "not a jdrl checkpoint"),
        ("inspect .", "not a run folder"),
        ("evaluate example:cartpole --episodes 0", "from 1 to"),
        ("export example:cartpole --out a.pdf --view surfac", "Did you mean 'surface'"),
        ("export example:cartpole --out a.docx", "must end in .pdf"),
        ("export example:cartpole --out a.pdf --actions LEFT,LEFT", "two different actions"),
        ("export example:cartpole --out file/a.csv", "a file has that name"),
        ("app file", "not a jdrl checkpoint"),
    ],
)
def test_a_mistake_exits_2_names_its_cause_and_writes_nothing(jdrl, tmp_path, command, message):
    (tmp_path / "file").write_text("some text")
    code, output, errors = jdrl(*command.split())
    assert (code, output) == (2, "")
    assert message in errors
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_a_missing_device_is_named(jdrl):
    missing = next(name for name in ("cuda", "mps") if name not in available_devices())
    code, _, errors = jdrl(*TRAIN.split(), "--device", missing)
    assert code == 2
    assert f"'{missing}' is not available" in errors


@pytest.mark.skipif(sys.platform != "linux", reason="only X11 can be missing")
def test_a_missing_display_or_library_is_named(jdrl, monkeypatch):
    for name in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    code, _, errors = jdrl()
    assert (code, "DISPLAY is not set" in errors) == (2, True)

    def missing_library(_):
        raise OSError("libxcb-icccm.so.4: cannot open shared object file")

    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr("ctypes.CDLL", missing_library)
    code, _, errors = jdrl("app")
    assert (code, "libxcb-icccm.so.4" in errors) == (2, True)


def test_only_the_window_loads_qt():
    script = (
        "import sys, atexit; from jdrl_gui.cli import main;"
        "atexit.register(lambda: print('PySide6' in sys.modules, 'torch' in sys.modules)); main()"
    )
    command = [sys.executable, "-c", script, "export", "example:windy-gridworld", "--out", "a.png"]
    assert subprocess.check_output(command, text=True).split() == ["False", "False"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGINT to send")
def test_ctrl_c_saves_and_stops(tmp_path):
    command = [*JDRL, *TRAIN.split(), "--steps", "100000000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any(" of 100,000,000" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        errors = process.communicate()[1]
    assert process.returncode == 130
    assert f"Stopped at step {jdrl_gui.load('run').step:,}" in errors


@pytest.mark.skipif(sys.platform != "linux", reason="is for Linux")
def test_the_desktop_entry_names_this_program_its_icon_and_the_file_type(jdrl, tmp_path):
    assert jdrl("desktop")[0] == 0
    entry = configparser.RawConfigParser()
    entry.read(tmp_path / "data/applications/jdrl.desktop")
    values = entry["Desktop Entry"]
    assert shlex.split(values["Exec"]) == [sys.executable, "-m", "jdrl_gui", "app", "%f"]
    assert (tmp_path / f"data/icons/hicolor/scalable/apps/{values['Icon']}.svg").exists()
    kind = ElementTree.parse(tmp_path / "data/mime/packages/jdrl.xml").find("{*}mime-type")
    assert f"{kind.get('type')};" == values["MimeType"]
    assert kind.find("{*}glob").get("pattern") == "*.jdrl"
    assert jdrl("desktop", "--remove")[0] == 0
    assert not (tmp_path / "data/applications/jdrl.desktop").exists()


def test_a_bookmark_is_added_and_removed(jdrl):
    jdrl("train", "--env", "windy-gridworld", "--agent", "jipe", "--steps", 2, "--out", "run")
    assert jdrl("note", "run", "--bookmark", "far=99")[0] == 2
    assert jdrl("note", "run", "--bookmark", "Near the goal=7")[0] == 0
    named, numbered = (jdrl("inspect", "run", "--state", x)[:2] for x in ("Near the goal", 7))
    assert named == numbered
    assert jdrl("note", "run", "--bookmark", "Near the goal=")[0] == 0
    assert jdrl("inspect", "run", "--state", "Near the goal")[0] == 2
