import pytest


@pytest.fixture(autouse=True)
def brief_rounds(monkeypatch, few_evaluations):
    monkeypatch.setattr("jdrl_gui.improving.fitting._UPDATES", 240)
    monkeypatch.setattr("jdrl_gui.improving.agent._ROUND_ENDS", (0.3, 0.7))
    monkeypatch.setattr("jdrl_gui.improving.agent._SHOWN_STATES", 60)
