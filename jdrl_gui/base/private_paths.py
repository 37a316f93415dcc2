"""Keeps the user's folders out of the files that they share.

A file holds a label, such as `folder-3fa2c1d4e5f6/`, in place of the folder of an absolute path.
The user's own settings say which folder a label stands for, so only they can read it back.
"""

import hashlib
import os
import re
import warnings
from collections.abc import Callable, Collection, Sequence
from pathlib import Path, PurePath
from typing import Any, TypeVar, cast

import platformdirs

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import write_atomically

T = TypeVar("T")

_SEPARATORS = re.escape(os.sep + (os.altsep or ""))
_FOLDER_AND_NAME = re.compile(f"(.*[{_SEPARATORS}])([^{_SEPARATORS}]+[{_SEPARATORS}]*)", re.DOTALL)
_LABEL_AND_NAME = re.compile(r"(folder-[0-9a-f]{12})/(.+)", re.DOTALL)


def hidden(values: T) -> T:
    """Text, or nested lists and tables, with a label for the folder of each absolute path."""
    return cast(T, _on_all_text(values, _hide))


def revealed(values: T, stored: Collection[str] = ()) -> T:
    """The reverse of `hidden`. A file in an unknown folder is left to be found by its name alone.

    The names of `stored` files keep such a label, which tells two files of one name apart.
    """

    def reveal(text: str) -> str:
        if not (parts := _LABEL_AND_NAME.fullmatch(text)):
            return text
        folder = _folder_of(parts[1])
        return text if not folder and text in stored else folder + parts[2]

    return cast(T, _on_all_text(values, reveal))


def told_apart(names: Sequence[str]) -> tuple[str, ...]:
    """Shorten paths for a figure, to as few trailing parts as keep them distinct."""
    parts = [PurePath(name).parts for name in names]
    for count in range(2, max(map(len, parts))):
        if len({each[-count:] for each in parts}) == len(names):
            return tuple(str(PurePath(*each[-count:])) for each in parts)
    return tuple(hidden(list(names)))


def _hide(text: str) -> str:
    top = Path(*Path(text).parts[:2])  # which tells a path from other text, such as /api/v1
    parts = _FOLDER_AND_NAME.fullmatch(text)
    if not (parts and top.is_absolute() and os.path.exists(top) and top != Path(text)):  # noqa: PTH110
        return text
    folder = os.fsencode(parts[1])
    label = f"folder-{hashlib.sha256(folder).hexdigest()[:12]}"
    if _folder_of(label) != parts[1]:
        try:
            write_atomically(_record(label), folder)
        except JdrlError:
            warnings.warn(
                f"jdrl cannot write in {_record(label).parent}, so it will not remember where "
                f"{text} is. Open this run from the folder that holds your files.",
                stacklevel=1,
            )
    return f"{label}/{parts[2]}"


def _folder_of(label: str) -> str:
    try:
        return os.fsdecode(_record(label).read_bytes())
    except OSError:
        return ""


def _record(label: str) -> Path:
    return platformdirs.user_config_path("jdrl", appauthor=False) / "folders" / label


def _on_all_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {_on_all_text(key, change): _on_all_text(x, change) for key, x in value.items()}
    if isinstance(value, list | tuple):
        return [_on_all_text(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
