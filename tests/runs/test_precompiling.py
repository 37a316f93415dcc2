import subprocess
import sys
from pathlib import Path

from jdrl_gui.runs import precompiling
from jdrl_gui.runs.precompiling import should_compile_ahead
from jdrl_gui.ui.state.draft import FIRST_RUN

# It prints each function that a later run has to load or compile.
AFTER_COMPILING_AHEAD = """
import jdrl_gui
from jdrl_gui.base import compiling
from jdrl_gui.runs import precompiling, training
from jdrl_gui.ui.state.draft import FIRST_RUN

def after(everything, *requests):
    list(precompiling.compile_ahead(FIRST_RUN, everything))
    usual, training.CHECKPOINTS = (compiling._loaded, training.CHECKPOINTS), 2
    compiling._loaded = lambda source, *rest: print(source.dispatcher) or usual[0](source, *rest)
    for request in requests:
        jdrl_gui.train(**request, steps=2000)
    compiling._loaded, training.CHECKPOINTS = usual

after(False, FIRST_RUN, {"env": "MountainCar-v0", "agent": "joint-gmm"})
after(True, *({"env": "bandit", "agent": each} for each in ("joint-particles", "joint-dvtd")))
"""


def test_later_runs_need_no_other_code_even_in_other_environments():
    assert subprocess.check_output([sys.executable, "-c", AFTER_COMPILING_AHEAD], text=True) == ""


def test_the_window_compiles_ahead_until_everything_is_done(jdrl, monkeypatch):
    monkeypatch.setattr(precompiling, "_train_briefly", lambda _: None)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(Path("cache").absolute()))
    assert not should_compile_ahead(FIRST_RUN)  # the tests turn it off
    monkeypatch.delenv("JDRL_COMPILE_AHEAD")
    code, _, said = jdrl("compile", "--default-only")
    assert (code, said.count("Ready"), FIRST_RUN["env"] in said) == (0, 1, True)
    assert should_compile_ahead(FIRST_RUN)
    assert jdrl("compile")[0] == 0
    assert not should_compile_ahead(FIRST_RUN)
    Path("file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", "file")
    assert not should_compile_ahead(FIRST_RUN)  # nothing could be kept there
