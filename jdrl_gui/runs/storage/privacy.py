"""Takes the user's folders out of a checkpoint as it is written, and puts them back on reading."""

from collections.abc import Callable

import numpy as np

from jdrl_gui.base.arrays import Arrays, group, under
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.private_paths import hidden, revealed
from jdrl_gui.runs.storage.container import Header, decode_container, encode_container

_MODULE = "/module"  # a label stands for the folder of a file, so a folder is given a file


def without_folders(header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    header = header | {"settings": hidden(header["settings"])}
    if folders := header.get("module_folders"):
        header["module_folders"] = {
            module: hidden(folder + _MODULE).removesuffix(_MODULE)
            for module, folder in folders.items()
        }
    carried = {
        name: np.frombuffer(fit_to_share(each.tobytes()), np.uint8)
        for name, each in group(arrays, "inputs").items()
    }
    return header, _renamed(arrays | under("inputs", carried), hidden)


def with_folders(header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    """Those that this user's settings know. A module in any other must be installed, or here."""
    stored = group(arrays, "inputs").keys()
    places = {
        module: revealed(folder + _MODULE)
        for module, folder in header.get("module_folders", {}).items()
    }
    known = {name: x.removesuffix(_MODULE) for name, x in places.items() if x.endswith(_MODULE)}
    header = header | {"settings": revealed(header["settings"], stored), "module_folders": known}
    return header, _renamed(arrays, lambda name: revealed(name, stored))


def fit_to_share(content: bytes) -> bytes:
    """A file that a run carries. If it is a checkpoint, it may hold folders of its own."""
    try:
        header, arrays = decode_container(content)
    except (JdrlError, ValueError):  # it is some other kind of file
        return content
    private = without_folders(header, arrays)
    same = private[0] == header and all(
        np.array_equal(each, arrays.get(name, ()))
        for name, each in under("inputs", group(private[1], "inputs")).items()
    )
    return content if same else encode_container(*private)


def _renamed(arrays: Arrays, rename: Callable[[str], str]) -> Arrays:
    inputs = {rename(name): each for name, each in group(arrays, "inputs").items()}
    others = {name: each for name, each in arrays.items() if not name.startswith("inputs/")}
    return others | under("inputs", inputs)
