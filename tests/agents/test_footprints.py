import pytest

import jdrl_gui
from jdrl_gui.base.machine.memory import Room

GRID, CAR = {"env": "windy-gridworld", "env_args": {"size": 100}}, {"env": "MountainCar-v0"}


@pytest.mark.parametrize(
    ("run", "settings", "message"),
    [
        (GRID | {"agent": "joint-dvtd"}, {}, "10,000 states.* 0.4 GB.*monte-carlo"),
        (GRID | {"agent": "linear-c51"}, {"runs": 100}, "Lower runs"),
        (CAR | {"agent": "td", "steps": 10**7}, {"episodes": 10**6}, "Lower steps or episodes"),
        (CAR | {"agent": "c51"}, {"width": 2048, "layers": 4}, "Lower width"),
        (
            CAR | {"agent": "c51"},
            {"width": 1024, "batch_size": 8192, "backend": "compiled"},
            "batch_size",
        ),
        (CAR | {"agent": "c51", "steps": 10**8}, {"replay_size": 10**7}, "Set replay_size to 6,1"),
    ],
)
def test_what_would_not_fit_is_refused_before_it_starts(
    monkeypatch, tmp_path, run, settings, message
):
    for module in ("base.machine.memory", "agents.deep.footprint"):
        monkeypatch.setattr(f"jdrl_gui.{module}.free_memory", lambda: Room(3 * 10**8, "a cap"))
    with pytest.raises(jdrl_gui.JdrlError, match=message) as refusal:
        jdrl_gui.train(**run, settings=settings, out="run")
    assert "0.3 GB of memory is free under a cap" in str(refusal.value)
    assert not (tmp_path / "run").exists()
