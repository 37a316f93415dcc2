"""Devices. The tests that need a GPU are skipped without one."""

import re
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

import jdrl_gui
from jdrl_gui.agents.agent import Budget
from jdrl_gui.agents.deep.agent import DeepAgent
from jdrl_gui.agents.deep.autograd import devices, verifying
from jdrl_gui.agents.deep.autograd.adam import Adam
from jdrl_gui.agents.deep.backends import choose_backend
from jdrl_gui.analysis import device_check
from jdrl_gui.runs.preparing import prepare

AGENTS = ["joint-gmm", "joint-particles", "c51"]
TASKS = ["gusty-cartpole", "tests.own_tasks:Spot"]


def needs(device):
    return pytest.mark.skipif(device not in devices.available_devices(), reason=f"needs {device}")


GPUS = [pytest.param(device, marks=needs(device)) for device in ("cuda", "mps")]


def agent_on(device, name, env="gusty-cartpole", **request):
    settings = {"warm_up_share": 0, "width": 16, "environments": 8, "batch_size": 16}
    setup = prepare({"env": env, "agent": name, "settings": settings, **request})
    return setup.new_agent(Budget(10_000, 0, device))


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_auto_takes_the_best_device(monkeypatch, cuda, mps, chosen):
    monkeypatch.setattr("torch.cuda.is_available", lambda: cuda)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: mps)
    monkeypatch.setattr(devices, "fault_of", lambda device: "")
    assert devices.pick_device("auto") == (chosen, "")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a torch that cannot run on CUDA")
def test_a_card_that_torch_sees_but_cannot_use_is_passed_over_with_a_note(jdrl, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: False)
    run = ["train", "--env", "tests.own_tasks:Spot", "--agent", "c51", "--steps", "16", "--device"]
    code, _, errors = jdrl(*run, "auto", "--out", "auto")
    assert code == 0
    assert "cannot run on cuda" in errors
    assert "Training on cpu" in errors
    code, _, errors = jdrl(*run, "cuda", "--out", "cuda")
    assert code == 2
    assert "cannot run on cuda" in errors


STAND_IN = "cpu:1"
"""Torch accepts this name, so it can stand for a GPU."""


class Faulty(TorchDispatchMode):
    """A device whose kernel for one operation is wrong."""

    def __init__(self, operation):
        super().__init__()
        self.operation = operation

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        if self.operation not in str(function):
            return function(*arguments, **options or {})
        if "adam" in self.operation:  # which then leaves the weights as they are
            return None
        return tree_map_only(torch.Tensor, lambda x: x.flip(-1), function(*arguments))


def agent_beside_stand_in(monkeypatch, name, env, operation, device="auto"):
    results = verifying._results

    def on_faulty_device(learner, *given):
        with Faulty(operation) if learner.device == STAND_IN else nullcontext():
            return results(learner, *given)

    monkeypatch.setattr(devices, "available_devices", lambda: [STAND_IN, "cpu"])
    monkeypatch.setattr("jdrl_gui.agents.deep.backends._SMALL", 0)
    monkeypatch.setattr(verifying, "_results", on_faulty_device)
    return agent_on(device, name, env)


@pytest.mark.parametrize("env", [*TASKS, "windy-gridworld"])
@pytest.mark.parametrize("name", AGENTS)
def test_auto_takes_a_gpu_that_agrees_with_the_cpu(monkeypatch, name, env):
    agent = agent_beside_stand_in(monkeypatch, name, env, "no operation")
    assert (agent.device, agent.note) == (STAND_IN, "")


@pytest.mark.parametrize(
    ("name", "operation", "wrong"),
    [
        ("joint-gmm", "addmm", "action values"),
        ("c51", "layer_norm_backward", "gradients"),
        ("joint-particles", "fused_adam", "steps"),
    ],
)
def test_a_gpu_that_computes_wrongly_is_not_trained_on(monkeypatch, name, operation, wrong):
    agent = agent_beside_stand_in(monkeypatch, name, "gusty-cartpole", operation)
    assert agent.device == "cpu"
    assert re.search(f"{wrong} differ from the CPU's.*Training on cpu", agent.note)
    with pytest.raises(jdrl_gui.JdrlError, match=f"{wrong} differ.*Choose the device cpu"):
        agent_on(STAND_IN, name)


def test_auto_keeps_a_small_network_on_the_cpu(monkeypatch):
    monkeypatch.setattr(devices, "pick_device", lambda *_: ("cuda", ""))

    def chosen(**settings):
        setup = prepare({"env": "CartPole-v1", "agent": "c51", "settings": settings})
        head = setup.kind.load().head_type(setup.problem, setup.agent_settings)
        return choose_backend(head, "auto", setup.kind.load().learners)[:2]

    assert chosen() == ("compiled", "cpu")
    assert chosen(width=1024) == ("autograd", "cuda")
    assert chosen(width=1024, backend="compiled") == ("compiled", "cpu")


@pytest.mark.parametrize("env", TASKS)
@pytest.mark.parametrize("name", AGENTS)
def test_an_update_reads_nothing_back_from_its_device(monkeypatch, name, env):
    """Torch's meta device holds no numbers, so any read raises, as does a stray CPU tensor."""
    monkeypatch.setattr(devices, "pick_device", lambda name, _: (name, ""))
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
    code, _, errors = jdrl(*run.split(), "--set", "backend=torch")
    assert code == 1
    assert "ran out of memory. Lower batch_size" in errors
    assert jdrl_gui.load("run").step == 48
    monkeypatch.setattr(DeepAgent, "update", update)
    assert jdrl("resume", "run", "--steps", 80, "--set", "batch_size=8")[0] == 0
    assert "batch_size = 8" in Path("run/settings.toml").read_text()
    assert jdrl_gui.load("run").step == 80
    assert "width determines what" in jdrl("resume", "run", "--steps", 99, "--set", "width=8")[2]
    assert "larger total" in jdrl("resume", "run", "--steps", 50)[2]


@pytest.mark.parametrize("device", GPUS)
def test_a_gpu_learns_what_the_cpu_does(jdrl, device):
    code, output, _ = jdrl("check-device", device)
    assert code == 0, output


def test_the_check_of_a_device_passes_a_sound_one_and_fails_one_that_errs(jdrl, monkeypatch):
    """On the CPU it holds torch against the compiled code."""
    monkeypatch.setattr(device_check, "TASKS", ("gusty-cartpole",))
    monkeypatch.setattr(device_check, "_TIMED_SECONDS", 0.01)
    code, output, _ = jdrl("check-device", "cpu")
    assert (code, output.count("agrees")) == (0, 3)
    step = Adam.step
    monkeypatch.setattr(
        Adam, "step", lambda self, each: step(self, [*each[:-2], *(-x for x in each[-2:])])
    )
    code, output, _ = jdrl("check-device", "cpu")
    assert (code, output.count("DIFFERS")) == (1, 3)
    assert "Do not trust cpu" in output


def test_the_check_says_when_there_is_no_gpu(jdrl, monkeypatch):
    monkeypatch.setattr(devices, "available_devices", lambda: ["cpu"])
    code, _, errors = jdrl("check-device")
    assert code == 2
    assert "no GPU to check" in errors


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
