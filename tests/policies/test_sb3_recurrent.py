"""The step that the refusal of a RecurrentPPO names, against that library's own loop."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
from sb3_contrib import RecurrentPPO

from jdrl_gui import JdrlError
from jdrl_gui.envs.episodes import play
from tests.policies.agents import Dial, set_up, shaken

MANUAL = Path(__file__).parents[2] / "docs" / "your-agent.md"


def test_the_manuals_object_plays_a_recurrent_agent(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    small = {"lstm_hidden_size": 8, "net_arch": []}
    model = shaken(RecurrentPPO("MlpLstmPolicy", Dial(), seed=0, policy_kwargs=small))
    model.save("agent")
    for given in ("agent.zip", model):
        with pytest.raises(JdrlError, match=r"is a RecurrentPPO.*Your own agent"):
            set_up(Dial, given)
    code = re.search(r"### RecurrentPPO\n\n```py\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    Path("recurrent.py").write_text(code)
    setup, rng, remembered = set_up(Dial, "recurrent:policy"), np.random.default_rng(0), False
    for _ in range(3):
        episode, state = play(setup.simulator, setup.problem.policy, 1, rng)[1], None
        seen = setup.simulator.raw.observations(episode.states[:-1])
        for observation, own in zip(seen, episode.actions, strict=True):
            action, state = model.predict(observation, state, deterministic=True)
            assert own == action
            remembered |= action != model.predict(observation, deterministic=True)[0]
    assert remembered
