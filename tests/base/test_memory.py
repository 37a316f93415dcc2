import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from jdrl_gui.base.errors import TooLarge
from jdrl_gui.base.machine import memory

GB = 10**9
V1 = "40 36 0:36 {} /sys/fs/cgroup/memory rw,relatime shared:9 - cgroup cgroup rw,memory\n"
V2 = "46 36 0:42 / /sys/fs/cgroup{} rw - cgroup2 cgroup2 rw,nsdelegate\n"


def v2(limit, used, cache=0, high="max"):
    stat = f"anon 5\nfile {9 * GB}\nactive_file {cache // 4}\ninactive_file {cache - cache // 4}\n"
    return {"max": limit, "high": high, "current": used, "stat": stat}


def v1(limit, used, cache=0, above=2**63 - 4096):
    stat = f"inactive_file 1\nhierarchical_memory_limit {above}\ntotal_inactive_file {cache}\n"
    return {"limit_in_bytes": limit, "usage_in_bytes": used, "stat": stat}


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    """With 64 GB free, and no limits."""
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=64 * GB))
    monkeypatch.delattr("psutil.RLIMIT_AS", raising=False)
    for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE"):
        monkeypatch.delenv(f"SLURM_{name}", raising=False)


@pytest.mark.parametrize(
    ("membership", "mounts", "groups", "free"),
    [
        ("0::/", V2.format(""), {"": v2(4 * GB, GB)}, 3),
        ("0::/", V2.format(""), {"": v2(4 * GB, 4 * GB, cache=3 * GB)}, 3),
        ("0::/", V2.format(""), {"": v2("max", GB)}, 64),
        ("0::/", V2.format(""), {"": v2(8 * GB, GB, high=3 * GB)}, 2),
        ("0::/", V2.format(""), {"": v2(GB, 2 * GB)}, 0),
        ("0::/job/step", V2.format(""), {"job": v2(8 * GB, 6 * GB), "job/step": v2(5 * GB, GB)}, 2),
        ("0::/job/step", V2.format(""), {"job": v2("max", GB), "job/step": v2(5 * GB, GB)}, 4),
        ("0::/../other", V2.format(""), {"": v2(4 * GB, GB), "../other": v2(GB, 0)}, 3),
        (
            "4:memory:/a/b\n0::/",
            V1.format("/") + V2.format("/unified"),
            {"memory/a": v1(6 * GB, 3 * GB, GB)},
            4,
        ),
        ("4:memory:/docker/x\n3:cpu:/y", V1.format("/docker/x"), {"memory": v1(2 * GB, GB)}, 1),
        ("4:memory:/pod/x/y", V1.format("/pod/x"), {"memory/y": v1(2**63, GB, above=3 * GB)}, 2),
        ("nonsense", V2.format(""), {"": v2(4 * GB, GB)}, 64),
    ],
)
def test_the_tightest_group_decides_and_caches_are_free(tmp_path, membership, mounts, groups, free):
    files = {"proc/self/cgroup": membership, "proc/self/mountinfo": mounts}
    for folder, group in groups.items():
        files |= {f"sys/fs/cgroup/{folder}/memory.{name}": each for name, each in group.items()}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert memory.free_memory().size == free * GB


@pytest.mark.parametrize(
    ("variables", "free"),
    [
        ({"MEM_PER_NODE": "8192"}, 7 << 30),
        ({"MEM_PER_CPU": "1024", "CPUS_ON_NODE": "4"}, 3 << 30),
        ({"MEM_PER_NODE": "0"}, 64 * GB),
        ({"MEM_PER_NODE": "plenty"}, 64 * GB),
    ],
)
def test_a_slurm_job_has_what_it_asked_for_less_what_it_holds(monkeypatch, variables, free):
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(rss=1 << 30))
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert memory.free_memory().size == free


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these")
@pytest.mark.parametrize(("limit", "flag"), [("RLIMIT_AS", "-v"), ("RLIMIT_DATA", "-d")])
def test_what_ulimit_leaves_can_be_had_and_no_more(limit, flag):
    script = f"""
import resource
from jdrl_gui.base.machine.memory import free_memory
resource.setrlimit(resource.{limit}, (600 << 20, 600 << 20))
print(free := free_memory())
print(len(bytes(free.size - (8 << 20))) > 0)
bytes(free.size + (8 << 20))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.endswith(f"is free under ulimit {flag}\nTrue\n")
    assert "MemoryError" in done.stderr


def test_a_refusal_names_the_need_the_limit_and_the_way_out(monkeypatch):
    memory.require_memory(64 * GB, "It", "Ask for less.")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "20000")
    with pytest.raises(
        TooLarge, match=r"It would take about 30.0 GB, and .* Slurm job's limit. Ask"
    ):
        memory.require_memory(30 * GB, "It", "Ask for less.", TooLarge)
