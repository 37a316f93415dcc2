import pytest


@pytest.fixture(autouse=True)
def fewer_rollouts(monkeypatch):
    """These episodes are so short that a true distribution would otherwise get thousands."""
    monkeypatch.setattr("jdrl_gui.evaluation.rollouts._MOST_IN_A_BUDGET", 400)
    monkeypatch.setattr("jdrl_gui.envs.gym.origins.MOST_EPISODES", 40)
