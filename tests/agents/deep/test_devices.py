"""Devices. The tests that need a GPU are skipped without one."""

from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui.agents.agent import Budget
from jdrl_gui.agents.deep.agent import DeepAgent
from jdrl_gui.agents.deep.autograd import devices
from jdrl_gui.agents.deep.autograd.adam import Adam
from jdrl_gui.runs.preparing import prepare

AGENTS = ["joint-gmm", "joint-particles", "c51"]
TASKS = ["gusty-cartpole", "tests.own_tasks:Spot"]


def needs(device):
    return pytest.mark.skipif(device not in devices.available_devices(), reason=f"needs {device}")


GPUS = [pytest.param(device, marks=needs(device)) for device in ("cuda", "mps")]


def agent_on(device, name, env="gusty-cartpole", **request):
    settings = {"warm_up_share": 0, "width": 16, "environments": 8, "batch_size": 16}
    setup = prepare({"env": env, "agent": name, "settings": settings, **request})
    return setup.kind.load()(setup.problem, setup.agent_settings, Budget(10_000, 0, device))


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_auto_takes_the_best_device(monkeypatch, cuda, mps, chosen):
    monkeypatch.setattr("torch.cuda.is_available", lambda: cuda)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: mps)
    assert devices.pick_device("auto") == chosen


@pytest.mark.parametrize("env", TASKS)
@pytest.mark.parametrize("name", AGENTS)
def test_an_update_reads_nothing_back_from_its_device(monkeypatch, name, env):
    """Torch's meta device holds no numbers, so any read raises, as does a stray CPU tensor."""
    monkeypatch.setattr("jdrl_gui.agents.deep.autograd.learner.pick_device", lambda name: name)
    stepped = []
    monkeypatch.setattr(Adam, "step", lambda _, each: stepped.extend(each))  # it has no meta kernel
    agent = agent_on("meta", name, env)
    agent._behaviour = prepare({"env": env, "agent": name, "policy": "uniform"}).problem.policy
    agent.advance()
    agent.learner.updates = 10  # when the scale is adapted
    agent.advance()
    assert len(stepped) == 2 * len(agent.learner.online)
    assert all(each.is_meta for each in stepped)


def test_a_missing_device_leaves_a_run_as_it_was(jdrl, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    jdrl_gui.train("CartPole-v1", "c51", steps=32, out="run")
    before = {path: path.read_bytes() for path in Path("run").rglob("*.*")}
    code, _, errors = jdrl("resume", "run", "--steps", 64, "--device", "cuda")
    assert code == 2
    assert "'cuda' is not available" in errors
    assert before == {path: path.read_bytes() for path in Path("run").rglob("*.*")}


def test_exhausted_memory_is_explained_and_the_run_resumes_from_that_step(jdrl, monkeypatch):
    update = DeepAgent.update

    def update_until_full(agent):
        if agent.step == 48:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
        update(agent)

    monkeypatch.setattr(DeepAgent, "update", update_until_full)
    run = "train --env CartPole-v1 --agent c51 --steps 5000 --set warm_up_share=0 --out run"
    code, _, errors = jdrl(*run.split())
    assert code == 1
    assert "ran out of memory. Lower batch_size" in errors
    assert jdrl_gui.load("run").step == 48
    monkeypatch.setattr(DeepAgent, "update", update)
    assert jdrl("resume", "run", "--steps", 80, "--set", "batch_size=8")[0] == 0
    assert "batch_size = 8" in Path("run/settings.toml").read_text()
    assert jdrl_gui.load("run").step == 80
    assert "width shapes what" in jdrl("resume", "run", "--steps", 99, "--set", "width=8")[2]
    assert "larger total" in jdrl("resume", "run", "--steps", 50)[2]


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize("env", TASKS)
@pytest.mark.parametrize("name", AGENTS)
def test_a_gpu_learns_what_the_cpu_does(device, name, env):
    """Under a fixed policy both see the same data. CUDA's capture falls within these updates."""
    laws = []
    for agent in (agent_on(each, name, env, policy="uniform") for each in ("cpu", device)):
        for _ in range(60):
            agent.advance()
        model = agent.model(agent.problem, agent.settings, agent.arrays())
        laws.append(model.laws(agent.problem.simulator.start(20, np.random.default_rng(0))))
    assert_allclose(laws[1].mean, laws[0].mean, atol=0.1 * laws[0].std.mean())


@needs("cuda")
@pytest.mark.parametrize("captured", [False, True])
@pytest.mark.parametrize("name", AGENTS)
def test_a_cuda_update_does_not_wait_for_the_device(name, captured):
    agent = agent_on("cuda", name)
    agent.learner._descend_on.seconds["eager" if not captured else "captured"].append(0.0)
    for _ in range(60):
        agent.advance()
    assert (agent.learner._descend_on.graph is not None) == captured
    torch.cuda.set_sync_debug_mode("error")
    try:
        for _ in range(20):
            agent.update()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert np.isfinite(list(agent.metrics().values())).all()


@pytest.mark.parametrize("device", GPUS)
def test_a_run_moves_between_devices(jdrl, device):
    jdrl_gui.train("CartPole-v1", "joint-gmm", steps=1000, device=device, out="run")
    for steps, there in ((2000, "cpu"), (4000, device)):
        assert jdrl("resume", "run", "--steps", steps, "--device", there)[0] == 0
        assert jdrl_gui.load("run").step >= steps
