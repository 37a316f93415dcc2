"""Each stated limit, at it and just past it, in 4 GB. docs/results.md holds the figures.

python benchmarks/limits.py [WORD…]    only the trials whose names hold one of the words

A trial passes if it works, or is refused within 5 s with its cause, as it must be past a limit.
The cap is on address space (ulimit -v), which is stricter than a container's. It needs Linux.
"""

import math
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import gymnasium
import numpy as np

from jdrl_gui.envs.gym.options import GymnasiumOptions
from jdrl_gui.envs.registry import ENVS
from jdrl_gui.envs.tabular.csv_files import MdpOptions
from jdrl_gui.runs.kinds import RUN_KINDS
from jdrl_gui.runs.settings import RunSettings
from jdrl_gui.runs.storage.container import decode_container, encode_container
from jdrl_gui.runs.storage.locations import locate

CAP, MB, PROMPT, PATIENCE = 4 << 30, 1 << 20, 5.0, 120.0
HEADER = "state,action,probability,next_state,reward\n"
MEMORY = "of memory is free"
GRID, POLE = "--env windy-gridworld", "--env CartPole-v1"


class Trial(NamedTuple):
    name: str
    command: str
    cause: str = ""
    """A pattern that its refusal holds. With none, it must work."""
    past: bool = False
    make: Callable[[], object] | None = None
    """Writes its files."""


class Task(gymnasium.Env):
    """Ten steps, of any number of inputs and actions."""

    def __init__(self, inputs=1, actions=2):
        self.observation_space = gymnasium.spaces.Box(0, 1, (inputs,))
        self.action_space = gymnasium.spaces.Discrete(actions)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.age = 0
        return np.zeros(self.observation_space.shape, np.float32), {}

    def step(self, action):
        self.age += 1
        seen = np.full(self.observation_space.shape, self.age / 10, np.float32)
        return seen, action + self.np_random.random(), self.age == 10, False, {}


def train(flags, steps=200):
    return f"train --steps {steps} --out run {flags}"


def own(**sizes):
    return "--env limits:Environment " + " ".join(f"--env-arg {k}={v}" for k, v in sizes.items())


def both(name, limit, cause, command, make=None, step=1, at=""):
    """`command` and `make` take the size. Even the limit may be refused for the cause `at`."""
    for size, past in ((limit, False), (limit + step, True)):
        text = command(size) if callable(command) else command
        yield Trial(
            f"{name}: {size:,}", text, cause if past else at, past, make and partial(make, size)
        )


def random_mdp(states, actions=4, outcomes=3):
    rng = np.random.default_rng(0)
    with Path("mdp.csv").open("w") as file:
        file.write(HEADER)
        for state, action in np.ndindex(states, actions):
            chances = 1 + rng.multinomial(10_000 - outcomes, rng.dirichlet(np.ones(outcomes)))
            for chance, after in zip(chances, rng.integers(states, size=outcomes), strict=True):
                file.write(f"s{state},a{action},{chance / 1e4},s{after},{rng.integers(10)}\n")


def chain(rows, size=0, last=""):
    """With `size`, spaces pad its rows until the file has that many bytes."""
    lines = [f"s{n},go,1,s{n + 1},1" for n in range(rows)]
    width, longer = divmod(max(size - len(HEADER), 0), rows)
    text = "".join(each.ljust(width - 1 + (n < longer)) + "\n" for n, each in enumerate(lines))
    Path("mdp.csv").write_text(HEADER + text + last)


def lopsided(cells):
    """10,000 states of one action, the first of which has many outcomes."""
    ways = -(-cells // 10_000)
    rows = [f"s0,go,{1 / ways!r},s{n + 1},1\n" for n in range(ways)]
    rows += [f"s{n},go,1,s{n + 1},1\n" for n in range(1, 9_999)]
    Path("mdp.csv").write_text(HEADER + "".join(rows))


def ring_npz(megabytes):
    states = math.isqrt(megabytes * MB // 8) + (1 if megabytes > 512 else -2)
    np.savez("mdp.npz", P=np.roll(np.eye(states), 1, 1)[None], R=np.ones((states, 1)))


def dense_npz(states, actions):
    chances = np.random.default_rng(0).dirichlet(np.ones(states), (actions, states))
    np.savez("mdp.npz", P=chances, R=np.arange(states * actions).reshape(states, -1) % 7)


def noisy_npz(megabytes):
    """Its rewards do not compress."""
    states = math.isqrt(megabytes * MB // 8)
    rewards = np.random.default_rng(0).integers(-(2**63), 2**63, (1, states, states))
    chances = np.eye(states, k=1, dtype=np.uint8)
    np.savez("mdp.npz", P=chances[None], R=np.where(chances, 1, rewards))


def padded_policy(size):
    import onnx

    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> policy (float[N, 9] x) => (float[N, 4] q) '
        f"<float[9, 4] w = {{{', '.join(['0'] * 36)}}}> {{ q = MatMul(x, w) }}"
    )
    for _ in range(2):  # the padding's length is stored too
        model.doc_string = "x" * (len(model.doc_string) + size - model.ByteSize())
    onnx.save(model, "policy.onnx")


def forged(size, header_size=0, flipped=False):
    header, arrays = decode_container(locate("example:cartpole").read_bytes())
    if header_size:
        header["padding"] = "x" * (header_size - 20_000)
    else:
        arrays["agent/0.weight"] = np.zeros(size - MB, np.uint8)
    content = encode_container(header, arrays)
    Path("a.jdrl").write_bytes(content[:-1] + b"\xff" if flipped else content)


def nested(depth):
    import jdrl_gui

    for level in range(depth):
        policy = f"{level - 1}.jdrl" if level else "default"
        jdrl_gui.train("windy-gridworld", "jipe", policy=policy).save(f"{level}.jdrl")


def written(name, text):
    return lambda size=0: Path(name).write_text(text(size))


def files():
    sampled, td = train("--env mdp.csv --agent monte-carlo"), train("--env mdp.csv --agent td")
    arrays, config = train("--env mdp.npz --agent monte-carlo"), "train --config a.toml --out run"
    yield from both("CSV rows", 200_000, "200,000", td, chain)
    yield from both("CSV bytes", 16 * MB, "16 MB", td, partial(chain, 20_000))
    yield from both("CSV actions", 64, "64", sampled, partial(random_mdp, 20))
    yield from both("CSV states × actions × outcomes", 5_000_000, "5,000,000", td, lopsided)
    reward = written("mdp.csv", lambda size: f"{HEADER}a,go,0.5,a,{size}\na,go,0.5,end,0\n")
    yield from both("CSV reward", 10**12, r"1e\+?12", sampled, reward)
    yield from both("NPZ megabytes", 512, "512 MB", arrays, ring_npz)
    yield from both("NPZ megabytes, compressed", 63, "64 MB", arrays, noisy_npz, 2)
    policy = train(f"{GRID} --agent jipe --policy policy.onnx")
    yield from both("policy bytes", 64 * MB, "64 MB", policy, padded_policy)
    settings = written("a.toml", 'env = "bandit"\nagent = "jipe"\n#'.ljust)
    yield from both("TOML bytes", MB, "1 MB", config, settings)
    deep = train(f"{GRID} --agent jipe --policy %d.jdrl")
    yield from both("checkpoints nested", 4, "nest", lambda n: deep % (n - 1), nested)
    wide = train(f"{own(inputs=65_536)} --agent c51 --set layers=1 --set width=%d", 16)
    yield from both(
        "checkpoint written, width", 1000, "256 MB|" + MEMORY, wide.__mod__, None, 30, MEMORY
    )
    bad_row = partial(chain, 199_999, last="last,go,0.5,end,0\n")
    for name, command, cause, make in (
        ("checkpoint of 257 MB", "inspect a.jdrl", "256 MB", partial(forged, 258 * MB)),
        ("header of 5 MB", "inspect a.jdrl", "header", partial(forged, 0, 5 * MB)),
        ("forged checkpoint", "inspect a.jdrl", "0.weight", partial(forged, 256 * MB)),
        ("flipped byte", "inspect a.jdrl", "damaged|checksum", partial(forged, 256 * MB, 0, True)),
        ("last row of a CSV", td, "sum", bad_row),
        (
            "CSV of short rows",
            td,
            "rows",
            written("mdp.csv", lambda _: HEADER + "a,b,0,c,0\n" * 1_500_000),
        ),
        ("CSV of one row", td, "row", written("mdp.csv", lambda _: HEADER + "ab," * 4 * MB)),
        ("nested TOML", config, "nested", written("a.toml", lambda _: "a = " + "[" * 1_000_000)),
    ):
        yield Trial(f"bad file: {name}", command, cause, True, make)


def solvers():
    for agent in ("jipe", "joint-dvtd"):
        command = train(f"--env mdp.csv --agent {agent}", 3)
        yield from both(f"{agent} states", 10_000, "10,000", command, lambda n: chain(n - 1))
    jipe, pairs = train("--env mdp.csv --agent jipe", 3), "pairs of states.*monte-carlo"
    yield Trial("jipe, 3,000 random states", jipe, make=partial(random_mdp, 3000))
    for states in (5000, 7000, 10_000):
        make = partial(random_mdp, states)
        yield Trial(f"jipe, {states:,} random states", jipe, pairs, states > 7000, make)
    yield Trial(
        "monte-carlo, 10,000 random states", train("--env mdp.csv --agent monte-carlo"), make=make
    )
    yield Trial(
        "jipe, 3,000 states of 64 actions", jipe, pairs, make=partial(random_mdp, 3000, 64, 1)
    )
    yield Trial("jipe, 9,000 outcomes", jipe, pairs, make=partial(random_mdp, 1, 2, 9000))
    dense = train("--env mdp.npz --agent jipe", 3)
    yield Trial("jipe comparisons", dense, "5,000,000,000", True, partial(dense_npz, 136, 64))
    lake = train("--env FrozenLake-v1 --agent jipe --env-arg desc=%s", 3)

    def cells(count):
        return lake % ("S" + ",".join(["F" * 100] * (count // 100))[1:-1] + "G")

    yield from both("lake cells", 10_000, "10,000", cells, step=100, at=pairs)
    linear = "--agent dvtd --policy uniform --set features=rbf"
    yield Trial("rbf dimensions: 4", train(f"{POLE} {linear}"))
    yield Trial("rbf dimensions: 7", train(f"{own(inputs=7)} {linear}"), "at most 6", True)
    tiled = train(
        "--env MountainCar-v0 --agent side-by-side --set features=tiles --set resolution=%d"
    )
    yield from both("features, resolution", 158, "200,000", tiled.__mod__)
    yield Trial("features × atoms", f"{tiled % 158} --set atoms=1001", "256 MB|" + MEMORY)
    stored = train("--env MountainCar-v0 --agent td --set episodes=10000000 --until 1", 20_000_000)
    yield Trial("stored steps: 20,000,000", stored, MEMORY)
    many = "--agent side-by-side --set runs=100 --set atoms=1001 --env-arg size=100"
    yield Trial("states × runs × atoms", train(f"{GRID} {many}"), MEMORY)


def networks():
    for agent in ("c51", "joint-gmm"):
        acting, seeing = (
            train(f"{own(**{x: '%d'})} --agent {agent}") for x in ("actions", "inputs")
        )
        yield from both(f"{agent} actions", 64, "64", acting.__mod__)
        yield from both(f"{agent} inputs", 65_536, "65,536", seeing.__mod__)
    largest = "--set width=2048 --set layers=8"
    for name, flags, steps in (
        ("widest and deepest", f"{POLE} --agent joint-gmm {largest}", 32),
        ("widest, by torch", f"{POLE} --agent joint-gmm {largest} --set backend=torch", 32),
        ("widest, on the most inputs", f"{own(inputs=65_536)} --agent c51 {largest}", 32),
        (
            "most inputs, largest batch",
            f"{own(inputs=65_536)} --agent c51 --set batch_size=8192",
            32,
        ),
        (
            "largest replay",
            f"{POLE} --agent joint-gmm --set replay_size=20000000 --until 64",
            10**8,
        ),
        (
            "largest replay of images",
            "--env ALE/Pong-v5 --agent c51 --set replay_size=20000000",
            10**8,
        ),
        (
            "largest batch of images",
            "--env ALE/Pong-v5 --agent joint-gmm --set batch_size=8192",
            16,
        ),
    ):
        yield Trial(f"network: {name}", train(flags, steps), MEMORY)


def commands():
    def levels(count):
        return f"frontier {GRID} --levels " + ",".join(f"{(n + 1) / count}" for n in range(count))

    yield from both("frontier levels", 50, "50", levels)
    yield from both(
        "versus policies", 16, "1[56]", lambda n: f"versus {GRID}" + " --policy uniform" * n
    )
    for name, command, most in (
        ("rollouts", "inspect example:windy-gridworld --rollouts %d", 1_000_000),
        ("episodes", "evaluate example:windy-gridworld --episodes %d", 1_000_000),
        ("states", "calibrate example:windy-gridworld --states %d", 100_000),
    ):
        yield from both(f"{command.split()[0]} {name}", most, f"{most:,}", command.__mod__)
    grid = written("a.toml", 'env = "bandit"\nagent = "jipe"\nseeds = %d'.__mod__)
    yield Trial(
        "sweep runs: 10,001", "sweep a.toml --out run", "10,000", True, partial(grid, 10_001)
    )


def fields():
    """The upper bound of each setting, once where several agents or environments share it."""
    owners = [(RunSettings, f"{own()} --agent c51", "--set")]
    for name, kind in RUN_KINDS.items():
        owners.append((kind.settings, f"{GRID} --agent {name}", "--set"))
    tasks = [(kind.options, name) for name, kind in ENVS.items()]
    for options, name in (*tasks, (MdpOptions, "mdp.csv"), (GymnasiumOptions, "limits:Task")):
        owners.append((options, f"--env {name} --agent monte-carlo", "--env-arg"))
    tried = set()
    for options, flags, flag in owners:
        for name, field in options.model_json_schema()["properties"].items():
            bounds = field.get("anyOf", [field])[0]
            top = bounds.get("maximum", bounds.get("exclusiveMaximum"))
            if top is None or (key := (name, top, field.get("description"))) in tried:
                continue
            tried.add(key)
            step = 1 if bounds["type"] == "integer" else 1e-6
            top = (int(top) if step == 1 else top) - step * ("maximum" not in bounds)
            given = (
                f"--{name} " if options is RunSettings and name != "autosave" else f"{flag} {name}="
            )
            given += "%r --until 64" if name == "steps" else "%r"
            extra = " --set features=rbf" * (name == "resolution")
            command = train(f"{flags}{extra} {given}", 10_000 if name == "environments" else 64)
            make = (lambda _: chain(3)) if "mdp.csv" in flags else None
            label = f"setting {name} of {flags.split()[1 if flag == '--env-arg' else -1]}"
            yield from both(label, top, name, command.__mod__, make, step, MEMORY)


def attempt(trial):
    """A verdict in capitals is a failure."""
    if trial.make:  # a child starts with its parent's peak memory, so another makes the files
        if not (child := os.fork()):
            trial.make()
            os._exit(0)
        os.waitpid(child, 0)
    paths = [str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "jdrl_gui", *trial.command.split()],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
        start_new_session=True,
    )
    (timer := threading.Timer(PATIENCE, os.killpg, (process.pid, signal.SIGKILL))).start()
    words = " ".join(process.stderr.read().rpartition("jdrl: ")[2].split())
    _, status, usage = os.wait4(process.pid, 0)
    timer.cancel()
    timer.join()
    seconds, code = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
    if code == 0:
        verdict, words = "FAILS" if trial.past else "works", ""
    elif code == 2 and trial.cause and re.search(trial.cause, words):
        verdict = "refused" if seconds <= PROMPT else "LATE"
    else:
        verdict, words = "FAILS", f"Exit {code}. {words[-300:]}"
    cost = f"{seconds:5.1f} s ({usage.ru_utime + usage.ru_stime:4.1f} of a core)"
    print(f"{verdict:7} {cost} {usage.ru_maxrss >> 10:4} MB  {trial.name}. {words}", flush=True)
    return verdict


if __name__ == "__main__":
    verdicts = []
    for trial in (*files(), *solvers(), *networks(), *commands(), *fields()):
        if any(word in trial.name for word in sys.argv[1:] or [""]):
            with tempfile.TemporaryDirectory() as folder:
                os.chdir(folder)
                verdicts.append(attempt(trial))
    print(", ".join(f"{verdicts.count(each)} {each}" for each in sorted(set(verdicts))))
    sys.exit(any(map(str.isupper, verdicts)))
