import gc
import math
import os
import threading

os.environ["JDRL_DEBUG"] = "1"
os.environ["JDRL_COMPILE_AHEAD"] = "0"
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # as the command has them
os.environ["QT_QPA_PLATFORM"] = os.environ.get("JDRL_TEST_PLATFORM", "offscreen")

from unittest.mock import patch

import hypothesis
import pytest

import jdrl_gui
from jdrl_gui.agents.registry import AGENTS
from jdrl_gui.envs.registry import ENVS
from jdrl_gui.plots.views.registry import VIEWS
from tests import extensions

# With torch and Qt loaded, the default has the collector walk millions of objects too often.
gc.set_threshold(50_000)
hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25)
hypothesis.settings.load_profile("quick")


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """Runs and preferences stay out of the developer's own folders."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "data")
    monkeypatch.setattr("platformdirs.user_config_path", lambda *_, **__: tmp_path / "config/jdrl")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def short_trials(monkeypatch):
    """Every Gymnasium environment is tried out before it is used, and the tests make hundreds."""
    monkeypatch.setattr("jdrl_gui.envs.stateful.branching.SHORT_STEPS", 80)
    monkeypatch.setattr("jdrl_gui.envs.gym.resets._STEPS", 500)
    monkeypatch.setattr("jdrl_gui.envs.gym.resets._EPISODES", 30)
    monkeypatch.setattr("jdrl_gui.envs.stateful.hidden_randomness._PILOTS", 2000)


@pytest.fixture(autouse=True)
def no_thread_left_over():
    before = set(threading.enumerate())
    yield
    started = set(threading.enumerate()) - before
    assert not [thread for thread in started if not thread.daemon]


@pytest.fixture
def jdrl(capsys, monkeypatch):
    """Runs the command in this process, and returns (exit code, output, errors)."""
    from jdrl_gui.cli import main

    monkeypatch.setattr("jdrl_gui.cli.output.PATIENCE_SECONDS", math.inf)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["jdrl", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return (stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def gridworld():
    return jdrl_gui.load("example:windy-gridworld")


@pytest.fixture(scope="session")
def pong():
    return jdrl_gui.load("example:pong")


@pytest.fixture(scope="session")
def cartpole():
    return jdrl_gui.load("example:cartpole")


@pytest.fixture
def extended():
    """With the environment, agent and view of extensions.py. A law needs no registering."""
    with patch.dict(ENVS), patch.dict(AGENTS), patch.dict(VIEWS):  # which takes them out again
        ENVS.register(extensions.HARVEST)
        AGENTS.register(extensions.EXTREMES)
        VIEWS.register(extensions.RANGES)
        yield


@pytest.fixture
def few_evaluations(monkeypatch):
    """For a test that looks only at where a run ends."""
    monkeypatch.setattr("jdrl_gui.runs.training.CHECKPOINTS", 1)


@pytest.fixture(autouse=True, scope="session")
def quick_pdf_fonts():
    """Subsetting a font's layout tables is most of a PDF's time, and a PDF uses none of them."""
    from fontTools import subset

    with pytest.MonkeyPatch.context() as patch:
        usual = subset.Options.__init__

        def dropping_layout(self, **options):
            usual(self, **options)
            self.drop_tables += ["GSUB", "GPOS", "MATH"]

        patch.setattr(subset.Options, "__init__", dropping_layout)
        yield


@pytest.fixture
def brief_rounds(monkeypatch, few_evaluations):
    """For `improve`."""
    monkeypatch.setattr("jdrl_gui.improving.fitting._UPDATES", 240)
    monkeypatch.setattr("jdrl_gui.improving.agent._ROUND_ENDS", (0.3, 0.7))
    monkeypatch.setattr("jdrl_gui.improving.agent._SHOWN_STATES", 60)
