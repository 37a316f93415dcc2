# PyInstaller's recipe. `python3 packaging/bootstrap.py bundle` runs it.
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_all, collect_data_files, collect_submodules, copy_metadata

HERE = Path(SPECPATH)
sys.path[:0] = [str(HERE), str(HERE.parent)]
from jdrl_gui.analysis.diagnostics import PACKAGES
from licences import write_licences

datas, binaries, hidden = collect_all("ale_py")
datas += [(str(HERE.parent / "resources"), "jdrl_gui/resources")]
datas += collect_data_files("gymnasium", excludes=["**/mujoco/**"])
for package in (*PACKAGES, "numba"):  # jdrl reads their versions
    datas += copy_metadata(package)
# These are imported by name, where PyInstaller cannot see it.
for package in ("jdrl_gui", "gymnasium.envs.classic_control", "gymnasium.envs.toy_text"):
    hidden += collect_submodules(package)
hidden += [f"matplotlib.backends.backend_{name}" for name in ("agg", "pdf", "svg")]

found = Analysis(
    [str(HERE.parent / "jdrl_gui/__main__.py")],
    pathex=[str(HERE.parent)],
    binaries=binaries,
    datas=datas,
    hiddenimports=hidden,
    hooksconfig={"matplotlib": {"backends": "Agg"}},
    excludes=[
        *("hypothesis", "mypy", "pandas", "pytest", "_pytest", "readline"),
        *("sb3_contrib", "stable_baselines3", "tkinter", "PyInstaller", "py", "_hypothesis_globals"),
        *("cv2", "mujoco", "Box2D"),
    ],
    module_collection_mode={"jdrl_gui": "py"},  # numba's cache goes by the source files
)
UNUSED = ("torch/test/", "torch/include/", "torch/bin/test_", "torch/bin/protoc")
for table in (found.binaries, found.datas):
    table[:] = [entry for entry in table if not Path(entry[0]).as_posix().startswith(UNUSED)]
program = EXE(PYZ(found.pure), found.scripts, exclude_binaries=True, name="jdrl")
COLLECT(program, found.binaries, found.datas, name="jdrl")
entries = (*found.pure, *found.binaries, *found.datas)
sources = [source for _, source, kind in entries if kind != "SYMLINK"]
write_licences(sources, Path(DISTPATH, "jdrl"))
