"""A finite environment's policy as the CSV or the array that `--policy` reads."""

import io

import numpy as np

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.deploying.report import Exported
from jdrl_gui.deploying.tables import tabulated
from jdrl_gui.envs.policies import Schedule
from jdrl_gui.envs.tabular.policy_sheets import policy_csv, read_policy
from jdrl_gui.policies.outputs import as_policy
from jdrl_gui.policies.tables import table_outputs
from jdrl_gui.runs.snapshot import Snapshot


def table_file(snapshot: Snapshot, suffix: str) -> tuple[bytes, Exported]:
    """It has been read back, and compared with the policy at every state."""
    env, name = snapshot.simulator.plain, f"policy{suffix}"
    if env.table is None:
        stepped = "its policy remembers its return" if snapshot.policy.memory else ""
        raise JdrlError(
            f"A {suffix} file holds one row for each state, and "
            f"{stepped or 'this environment has no table of its states'}. Export it as .onnx."
        )
    if not isinstance(table := tabulated(snapshot), np.ndarray):
        if isinstance(table, Schedule):
            memory = "counts its steps. With --horizon unlimited it would not"
        else:
            memory = "remembers what has happened in its episode"
        raise JdrlError(
            f"A {suffix} file holds one row for each state, and this policy {memory}. Export it as "
            ".onnx, which has an input for a memory."
        )
    live = env.table.live_states
    is_certain = bool((table[live].max(1) == 1).all())
    if suffix == ".csv":
        content = policy_csv(env, table * ~env.table.terminal_states[:, None])
        read = read_policy(name, content, env)
    else:
        actions = np.array(env.raw.action_values)[table.argmax(1), 0]
        np.save(file := io.BytesIO(), actions if is_certain else table)
        outputs = table_outputs(name, content := file.getvalue(), env, False)
        read = as_policy(name, env, outputs).probabilities(env.table.states)
    for state in live[~np.isclose(read[live], table[live], 0, 1e-6).all(1)][:1]:
        raise JdrlError(
            f"Nothing was written, as the file would be read otherwise at state "
            f"{env.space.format(state)}. Export it as .onnx."
        )
    return content, Exported(len(live), len(live), not is_certain)
