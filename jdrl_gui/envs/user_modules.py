"""The modules that `module:Id` names. To import one is to run it, so a file alone cannot."""

import importlib
import re
import sys
from pathlib import Path
from types import ModuleType

from jdrl_gui.base.errors import JdrlError, describe

_trusted: set[str] = set()


class Untrusted(JdrlError):
    def __init__(self, module: str, path: Path) -> None:
        super().__init__(
            f"Opening {path} would import the Python module '{module}', which can run any code. "
            "If you trust it, add --trust (in Python, trust=True)."
        )
        self.module = module


def module_of(task: str) -> str | None:
    """None for any other name, a Windows path among them."""
    found = re.fullmatch(r"(\w+(?:\.\w+)*):\w[\w./-]*", task)
    return found[1] if found else None


def trust(module: str) -> None:
    """Until the program ends."""
    _trusted.add(module)


def require_trust(task: str, path: Path) -> None:
    """For a task that the file at `path` names."""
    if (module := module_of(task)) and module not in _trusted:
        raise Untrusted(module, path)


def import_module(module: str) -> ModuleType:
    """Installed, or in the current folder. Whoever asks for it by name trusts it."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # last, so that nothing there hides a library
    importlib.invalidate_caches()
    try:
        imported = importlib.import_module(module)
    except Exception as error:
        missing = isinstance(error, ModuleNotFoundError) and error.name
        if missing and f"{module}.".startswith(f"{missing}."):
            advice = " Leave out the .py." if module.endswith(".py") else ""
            raise JdrlError(
                f"There is no module '{module}', installed or in {Path.cwd()}.{advice}"
            ) from None
        raise JdrlError(f"Cannot import the module '{module}'. {describe(error)}") from error
    trust(module)
    return imported
