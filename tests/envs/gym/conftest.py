import pytest


@pytest.fixture(autouse=True)
def fewer_rollouts(monkeypatch):
    """These episodes are so short that a true law would otherwise get thousands."""
    monkeypatch.setattr("jdrl_gui.evaluation.true_law._STEPPED_ROLLOUTS", 400)
    monkeypatch.setattr("jdrl_gui.envs.gym.origins.MOST_EPISODES", 40)
