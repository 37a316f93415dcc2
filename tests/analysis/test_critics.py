"""A critic is scored against the return that it was trained to predict."""

import csv
import json
from pathlib import Path
from zipfile import ZipFile

import gymnasium
import numpy as np
import pytest
import torch
from scipy import stats
from stable_baselines3 import SAC

import jdrl_gui
from tests.cases import continuous as case

GAMMA, ENTROPY = 0.5, 2.0


def bounded():
    env = case.Linear()
    env.action_space = gymnasium.spaces.Box(-2, 2, (2,))
    return gymnasium.wrappers.TimeLimit(env, 4)


@pytest.fixture(scope="module")
def sac(tmp_path_factory):
    """Its critics are raised by 30, so that it overestimates."""
    model = SAC(
        "MlpPolicy", bounded(), gamma=GAMMA, ent_coef=ENTROPY, seed=0, buffer_size=10,
        policy_kwargs={"net_arch": [8]},
    )  # fmt: skip
    with torch.no_grad():
        for network in model.critic.q_networks:
            network[-1].bias += 30
    model.save(path := tmp_path_factory.mktemp("sac") / "sac.zip")
    env, few = f"{__name__}:bounded", {"rollouts": 600}
    return model, jdrl_gui.train(env, "monte-carlo", policy=path, likeliest=True, settings=few)


@torch.no_grad()
def soft_returns(model, first, count=4000):
    """By the library's own sampling and log-probabilities, with no time limit."""
    torch.manual_seed(0)
    rng, x, u = (
        np.random.default_rng(0),
        np.tile(case.START, (count, 1)),
        np.tile(first, (count, 1)),
    )
    total, bonus = np.zeros(count), 0
    for step in range(25):
        total += GAMMA**step * (bonus - (x**2).sum(1) - case.EFFORT * (u**2).sum(1))
        x = x @ case.A.T + u @ case.B.T + case.NOISE * rng.standard_normal(x.shape)
        squashed, log_probability = model.actor.action_log_prob(torch.tensor(x).float())
        u, bonus = 2 * squashed.numpy(), -ENTROPY * log_probability.numpy()
    return total


@torch.no_grad()
def twin_q(model, actions):
    seen = torch.tensor(np.tile(case.START, (len(actions), 1))).float()
    return torch.cat(model.critic(seen, torch.tensor(actions).float() / 2), 1).numpy()


def test_sac_is_compared_with_its_soft_return(sac):
    model, checkpoint = sac
    usual = checkpoint.inspect(candidates=["1,-1"])
    assert (usual["entropy_bonus"], usual["own"]["comparable"]) == (False, False)
    assert "--critic" in usual["own"]["note"]

    found = checkpoint.inspect(candidates=["1,-1"], critic=True)
    assert (found["entropy_bonus"], found["horizon"], found["own"]["comparable"]) == (
        True,
        None,
        True,
    )
    values = twin_q(model, np.array(found["action_vectors"]))
    assert found["own"]["critics"] == pytest.approx(values, abs=1e-4)
    assert found["own"]["mean"] == pytest.approx(values.min(1), abs=1e-4)
    for first, mean, variance in zip(
        found["action_vectors"], found["mean"], found["variance"], strict=True
    ):
        expected = soft_returns(model, first)
        error = np.hypot(stats.sem(expected), np.sqrt(variance / found["count"]))
        assert abs(mean - expected.mean()) < 3.5 * error < 1


def test_calibrate_says_by_how_much_it_overestimates(sac, jdrl):
    sac[1].save("sac.jdrl")
    found = json.loads(jdrl("calibrate", "sac.jdrl", "--trust", "--rollouts", 40, "--json")[1])
    excess = np.mean([each["learned"] - each["true"] for each in found["worst"]])
    assert (found["states"], found["entropy_bonus"]) == (4, True)
    assert found["overestimate"] == pytest.approx(excess)
    low, high = found["overestimate_interval"]
    error = np.hypot.reduce([each["standard_error"] for each in found["worst"]]) / 4
    assert 25 < low < excess < high
    assert 1.9 * error < (high - low) / 2 < 3 * error
    assert "It overestimates by" in jdrl("calibrate", "sac.jdrl", "--trust", "--rollouts", 8)[1]


@pytest.mark.parametrize(("version", "is_old"), [("1.0rc0", True), ("1.1.0", False)])
def test_a_critic_that_took_the_time_limit_for_an_ending_says_so(sac, version, is_old):
    with ZipFile(sac[1].settings["policy"]) as saved, ZipFile("old.zip", "w") as copy:
        for name in saved.namelist():
            copy.writestr(name, version if name.endswith("_version") else saved.read(name))
    checkpoint = jdrl_gui.load("old.zip", f"{__name__}:bounded")
    assert ("treated the time limit" in (checkpoint.calibrate(1, 2)["caveat"] or "")) == is_old


def test_the_sweep_holds_the_returns_of_its_actions_and_the_critic(sac, jdrl):
    model, checkpoint = sac
    checkpoint.save("sac.jdrl")
    asked = "--view", "sweep", "--dimension", "a1", "--rollouts", 12, "--trust"
    assert jdrl("export", "sac.jdrl", *asked, "--out", "sweep.csv")[0] == 0
    rows = list(
        csv.DictReader(x for x in Path("sweep.csv").read_text().splitlines() if x[0] != "#")
    )
    table = {
        name: np.array([float(row[name]) for row in rows])
        for name in ("a1", "critic", "return", "gap")
    }
    own = checkpoint.policy()
    assert table["a1"].tolist() == sorted([own[1], *np.linspace(-2, 2, 17)])
    actions = np.column_stack([np.full(len(rows), own[0]), table["a1"]])
    assert table["critic"] == pytest.approx(twin_q(model, actions).min(1), abs=1e-4)
    rollouts = checkpoint.rollouts(count=12, candidates=actions[::3])
    assert table["return"][::3] == pytest.approx(rollouts.mean[1:])
    assert table["gap"][::3] == pytest.approx(rollouts.mean[1:] - rollouts.mean[0])
