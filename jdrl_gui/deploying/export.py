"""Exports a snapshot's policy, for the command, the API and the window alike."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import require_writable, write_atomically
from jdrl_gui.deploying.report import Exported
from jdrl_gui.deploying.table_files import table_file
from jdrl_gui.runs.snapshot import Snapshot


def export_policy(snapshot: Snapshot, path: Path, episodes: int | None = None) -> Exported:
    """The file is checked first, and nothing is written if it fails.

    Args:
        path: Its suffix is the format: .onnx, or for a finite environment .csv or .npy.
        episodes: How many to score a distilled copy on. None chooses by their length.
    """
    suffix, setup = path.suffix.lower(), snapshot.setup
    if suffix not in (".onnx", ".csv", ".npy"):
        raise JdrlError(
            f"Cannot export a policy as {path.name}. The name must end in .onnx, or for a finite "
            "environment in .csv or .npy."
        )
    if episodes is not None and episodes < 2:
        raise JdrlError("A score's interval needs at least 2 episodes.")
    if vectors := snapshot.simulator.vector_actions:
        raise JdrlError(
            "Only a policy with a list of discrete actions can be exported, and "
            f"{setup.settings.env} has {vectors.kind}."
        )
    if snapshot.policy.missing:
        raise JdrlError(snapshot.policy.missing)
    require_writable(path)
    if path.exists() and any(Path(x).exists() and path.samefile(x) for x in setup.inputs):
        raise JdrlError(f"{path} is a file that this policy was read from. Give another name.")
    if suffix != ".onnx":
        content, found = table_file(snapshot, suffix)
    elif find_spec("onnx") and find_spec("onnxruntime"):
        from jdrl_gui.deploying.onnx_file import onnx_file

        content, found = onnx_file(snapshot, episodes)
    else:
        raise JdrlError("To export a policy as ONNX, run `pip install jdrl-gui[onnx]`.")
    write_atomically(path, content)
    return replace(found, is_first_of_several=bool(setup.problem.branches))
