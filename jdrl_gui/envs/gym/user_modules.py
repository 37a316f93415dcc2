"""Imports the modules that `module:name` names. An import runs code, so a file needs trust."""

import importlib.util
import json
import re
import sys
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from jdrl_gui.base.errors import FAULTS, JdrlError, blame

_trusted: set[str] = set()
_objects: dict[str, object] = {}
_folders: dict[str, str] = {}
"""Where a trusted checkpoint says that a module was found."""


class Untrusted(JdrlError):
    """`subject` is what to `trust`, and `risk` completes "Opening it would…"."""

    def __init__(self, subject: str, risk: str, path: Path) -> None:
        super().__init__(
            f"Opening {path} would {risk}. If you trust it, add --trust (in Python, load it with "
            "trust=True)."
        )
        self.subject, self.risk = subject, risk


class Lacking(JdrlError):
    """A checkpoint names an object of a program that has ended."""


def module_of(env: str) -> str | None:
    """None for any other name, a Windows path among them."""
    found = re.fullmatch(r"(\w+(?:\.\w+)*):\w[\w./-]*", env)
    return found[1] if found else None


def without_gymnasium(env: str) -> str:
    """The id in `gymnasium:ID`, which names no code but Gymnasium's own."""
    return env.removeprefix("gymnasium:") if re.fullmatch(r"gymnasium:[\w/-]+-v\d+", env) else env


def name_of(given: object) -> str:
    """For an environment, a factory or a policy: `module:name` where that finds it again.

    Any other name finds it only until the program ends.
    """
    module, own = getattr(given, "__module__", ""), getattr(given, "__name__", "")
    imported = sys.modules.get(module)
    if module != "__main__" and own and getattr(imported, own, None) is given:
        trust(module)
        return f"{module}:{own}"
    known = next((name for name, each in _objects.items() if each is given), None)
    label = own.strip("<>") or type(getattr(given, "unwrapped", given)).__name__
    _objects[name := known or f"{label} (object {uuid.uuid4().hex[:6]})"] = given
    return name


def is_object(name: str) -> bool:
    return bool(re.fullmatch(r".* \(object [0-9a-f]{6}\)", name))


def lack(name: str, role: str) -> str:
    """Return the message for a file that names this Python object, which it cannot hold."""
    return (
        f"The {role} {name} was given as a Python object, which a file cannot hold. Define it in "
        "a module, and give it as module:name."
    )


def find_object(name: str, role: str) -> Any:
    if name not in _objects:
        raise Lacking(lack(name, role))
    return _objects[name]


def trust(subject: str) -> None:
    """A module, or a Gymnasium id whose settings may be any text. Until the program ends."""
    _trusted.add(subject)


def folders_of(names: Iterable[str]) -> dict[str, str]:
    """The folder of each module that these environments and policies name."""
    found = {}
    for module in filter(None, map(module_of, names)):
        top = sys.modules.get(module.partition(".")[0])
        place = next(iter(getattr(top, "__path__", ())), getattr(top, "__file__", None))
        if place and (folder := Path(place).absolute().parent).name != "site-packages":
            found[module] = str(folder)
    return found


def require_trust(
    env: str, settings: Mapping[str, Any], path: Path, folders: Mapping[str, str]
) -> None:
    """For a Gymnasium environment, or a policy in a module, that the file at `path` names.

    `folders` is where that file says that its modules were.
    """
    subject, risk = module_of(env), "import the Python module '{}', which can run any code"
    if subject and subject in folders and not _can_be_found(subject):
        # Trusting a module's name does not extend to a module of that name in another folder.
        if (there := f"{subject} in {folders[subject]}") not in _trusted:
            risk = f"import the Python module '{subject}' from {folders[subject]}"
            raise Untrusted(there, f"{risk}, which can run any code", path)
        _folders[subject] = folders[subject]
        return
    if subject is None and not is_object(env) and passes_text(settings):
        subject, risk = env, "pass text arguments to {}, which can name any file or module"
    if subject is not None and subject not in _trusted:
        raise Untrusted(subject, risk.format(subject), path)


def passes_text(settings: Mapping[str, Any]) -> bool:
    """Whether an environment's constructor would be given any text arguments."""
    return any(
        '"' in json.dumps(settings[x])
        for x in settings.keys() - {"action_names", "observation_names", "wrappers"}
    )


def _can_be_found(module: str) -> bool:
    """Installed, or in the current folder. Nothing is run to see."""
    _look_in(str(Path.cwd()))
    top = module.partition(".")[0]
    return top in sys.modules or importlib.util.find_spec(top) is not None


def _look_in(folder: str) -> None:
    if folder not in sys.path:
        sys.path.append(folder)  # last, so that nothing there hides a library
    importlib.invalidate_caches()


def make_importable(file: Path) -> None:
    """So that the file's name, as a module's, means this file and no other."""
    _look_in(str(file.parent))
    spec = importlib.util.find_spec(file.stem)
    if not (spec and spec.origin and Path(spec.origin).resolve() == file.resolve()):
        raise JdrlError(
            f"Python already has another module named '{file.stem}'. Rename {file.name}."
        )


def import_module(module: str) -> ModuleType:
    """Installed, here, or where its checkpoint found it. Whoever asks for it by name trusts it."""
    if not _can_be_found(module) and module in _folders:
        _look_in(_folders[module])
    try:
        imported = importlib.import_module(module)
    except FAULTS as error:
        missing = isinstance(error, ModuleNotFoundError) and error.name
        if missing and f"{module}.".startswith(f"{missing}."):
            advice = (
                " Leave out the .py."
                if module.endswith(".py")
                else " Run jdrl in the folder that holds it, or add that folder to PYTHONPATH."
            )
            places = " or ".join(filter(None, [str(Path.cwd()), _folders.get(module)]))
            raise JdrlError(
                f"There is no module '{module}', installed or in {places}.{advice}"
            ) from None
        raise JdrlError(f"Cannot import the module '{module}'. {blame(error)}") from error
    trust(module)
    return imported
