"""What is shared does not name the user's folders, and their own runs still open from anywhere."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.envs.gym import user_modules
from jdrl_gui.plots.provenance import provenance
from jdrl_gui.runs.folders import open_snapshot
from jdrl_gui.runs.storage import container
from jdrl_gui.runs.storage.locations import locate
from tests.oracles import DATA

MODULE = """
import gymnasium as gym

class Prize(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def __init__(self, file=None):
        self.prize = float(open(file).read()) if file else 1.0

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, self.prize * action, True, False, {}
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    (folder := tmp_path / "secret" / "project").mkdir(parents=True)
    for name in ("ferry.csv", "ferry-policy.csv"):
        shutil.copy(DATA / name, folder)
    (folder / "prizes.py").write_text(MODULE)
    (folder / "prize.txt").write_text("7")
    yield folder
    sys.modules.pop("prizes", None)


def leaks(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    assert files
    return [path.name for path in files if b"secret" in path.read_bytes()]


def start_again_in(folder, monkeypatch, another_user=False):
    """As a new process would be."""
    if another_user:
        shutil.rmtree(Path(folder, "config"))
    monkeypatch.chdir(folder)
    monkeypatch.setattr(user_modules, "_trusted", set())
    monkeypatch.setattr(user_modules, "_folders", {})
    sys.path[:] = [each for each in sys.path if "secret" not in each]
    sys.modules.pop("prizes", None)


def as_format_2(path, change):
    header, arrays = container.decode_container(locate(path).read_bytes())
    change(header, arrays)
    Path("old.jdrl").write_bytes(container.encode_container(header | {"format_version": 2}, arrays))
    return Path("old.jdrl").absolute()


def test_files_and_rivals_are_stored_without_their_folders(home, jdrl, tmp_path, monkeypatch):
    (home / "other").mkdir()
    policies = [home / "ferry-policy.csv", shutil.copy(home / "ferry-policy.csv", home / "other")]
    (home / "my.toml").write_text('env = "ferry.csv"')
    rivals = {"rivals": [str(policies[1])]}
    config = home / "my.toml"
    jdrl_gui.train(agent="versus", policy=policies[0], settings=rivals, config=config, out="run")
    assert leaks("run") == []
    own = open_snapshot("run")
    assert own.entries == tuple(map(str, policies))
    assert "secret" not in provenance(own)
    assert jdrl("versus", "--config", "run/settings.toml")[0] == 0

    start_again_in(tmp_path, monkeypatch, another_user=True)
    shutil.rmtree(home)
    theirs = open_snapshot("run")
    assert len(set(theirs.labels)) == 2
    assert list(theirs.setup.inputs.values()) == list(own.setup.inputs.values())


def test_an_old_checkpoint_loses_its_folders_when_a_run_carries_it(home, tmp_path, monkeypatch):
    mdp = str(home / "ferry.csv")
    first = jdrl_gui.train(mdp, "jipe", policy=str(home / "ferry-policy.csv"), out="first")

    def with_paths(header, arrays):
        for setting in ("env", "policy"):
            path = str(home / Path(stored := header["settings"][setting]).name)
            header["settings"][setting] = path
            arrays[f"inputs/{path}"] = arrays.pop(f"inputs/{stored}")

    old = shutil.move(as_format_2("first", with_paths), home)
    assert b"secret" in Path(old).read_bytes()
    jdrl_gui.train(mdp, "jipe", policy=old, out="second")
    assert leaks("second") == []
    start_again_in(tmp_path, monkeypatch, another_user=True)
    assert np.allclose(jdrl_gui.load("second").law().mean, first.law().mean)


def test_the_caveat_of_a_converted_table_names_no_folder(home):
    header, arrays = container.read_container(DATA / "format-2-csv" / "state_typo.jdrl")
    header["settings"]["env"] = path = str(home / "state_typo.csv")
    arrays[f"inputs/{path}"] = arrays.pop("inputs/state_typo.csv")
    Path("old.jdrl").write_bytes(container.encode_container(header, arrays))
    with pytest.warns(UserWarning, match="would be refused. state_typo.csv, row"):
        jdrl_gui.load("old.jdrl").save("new.jdrl")
    assert b"secret" not in Path("new.jdrl").read_bytes()


def test_a_module_and_its_data_are_found_by_their_owner_alone(home, tmp_path, monkeypatch):
    monkeypatch.chdir(home)
    data = {"file": str(home / "prize.txt")}
    jdrl_gui.train("prizes:Prize", "monte-carlo", env_args=data, out=(run := tmp_path / "run"))
    assert leaks(run) == []

    start_again_in(tmp_path, monkeypatch)
    with pytest.raises(JdrlError, match=r"'prizes' from .*project.*--trust"):
        jdrl_gui.load(run)
    assert "prizes" not in sys.modules
    assert jdrl_gui.load(run, trust=True).rollouts(None, 4).mean.tolist() == [0, 7]

    start_again_in(tmp_path, monkeypatch, another_user=True)
    with pytest.raises(JdrlError, match=r"no module 'prizes'.*folder that holds it"):
        jdrl_gui.load(run, trust=True)
    for name in ("prizes.py", "prize.txt"):
        shutil.move(home / name, tmp_path)
    assert jdrl_gui.load(run, trust=True).rollouts(None, 4).mean.tolist() == [0, 7]


def test_format_2_still_says_where_its_module_is(home, tmp_path, monkeypatch):
    monkeypatch.chdir(home)
    jdrl_gui.train("prizes:Prize", "monte-carlo", out=tmp_path / "run")
    start_again_in(tmp_path, monkeypatch)
    shutil.rmtree("config", ignore_errors=True)
    old = as_format_2("run", lambda header, _: header.update(module_folders={"prizes": str(home)}))
    user_modules.trust("prizes")  # which is not to trust the folder
    with pytest.raises(JdrlError, match=r"'prizes' from .*project.*--trust"):
        jdrl_gui.load(old)
    assert jdrl_gui.load(old, trust=True).rollouts(None, 4).mean.tolist() == [0, 1]


def test_a_sweep_names_no_folder(home, jdrl):
    policies = f"['optimal', '{home / 'ferry-policy.csv'}']"
    grid = f"env = '{home / 'ferry.csv'}'\nagent = 'jipe'\npolicy = {policies}"
    Path("grid.toml").write_text(grid)
    assert jdrl("sweep", "grid.toml", "--out", "sweep", "--workers", 1)[0] == 0
    assert leaks("sweep") == []
    assert "2 of 2" in jdrl("sweep", "sweep/grid.toml", "--out", "sweep")[2]
    assert len(list(Path("sweep").glob("*/checkpoints"))) == 2
