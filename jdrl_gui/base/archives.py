"""numpy's files and zips, as other people may have written them. Nothing is unpickled."""

import io
import posixpath
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError

LARGEST_UNPACKED = 512 << 20
_END_OF_DIRECTORY, _ZIP64_COUNT = b"PK\x05\x06", 0xFFFF
_USUAL_HEADER = 256
_DESKTOP_LITTER = ("__MACOSX", ".DS_Store", "._", "Thumbs.db", "desktop.ini")

Members = dict[str, Callable[[], IO[bytes]]]
"""What opens each file of a zip, by its name."""


@contextmanager
def readable(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except JdrlError:
        raise
    except ValueError as error:
        cause = "it holds pickled objects" if "allow_pickle" in str(error) else error
        raise JdrlError(f"Cannot read {name} as {kind}: {cause!s:.300}.") from None
    except Exception as error:  # each decompressor and header parser has its own
        raise JdrlError(f"Cannot read {name} as {kind}: it is damaged ({error!s:.300}).") from None


def zip_members(content: bytes) -> Members:
    """Less any folder that they all lie in, and whatever a desktop added in zipping them again."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    listed, end = archive.infolist(), content.rfind(_END_OF_DIRECTORY)
    # zipfile does not notice when a damaged entry swallows those after it.
    if int.from_bytes(content[end + 10 : end + 12], "little") not in (len(listed), _ZIP64_COUNT):
        raise ValueError("its list of files is damaged")
    if sum(each.file_size for each in listed) > LARGEST_UNPACKED:
        raise ValueError(f"unpacked, it is larger than the limit, {LARGEST_UNPACKED >> 20} MB")
    if any(each.flag_bits & 1 for each in listed):
        raise ValueError("it has a password")
    files = {}
    for each in listed:
        archive.open(each).close()  # which compares its name with the copy beside its content
        path = each.filename.replace("\\", "/")
        if path.endswith("/") or any(x.startswith(_DESKTOP_LITTER) for x in path.split("/")):
            continue
        if path in files:
            raise ValueError(f"it holds '{path}' twice")
        files[path] = partial(archive.open, each)
    folder = posixpath.commonprefix(list(files)).rfind("/") + 1
    return {path[folder:]: each for path, each in files.items()}


def read_npy(name: str, content: bytes) -> Array:
    with readable(name, "a numpy array"):
        return _only_array(io.BytesIO(content))


def read_npz(name: str, content: bytes, known: tuple[str, ...]) -> Arrays:
    """An array with another name is refused, as it may change what the rest mean."""
    with readable(name, "numpy arrays"):
        members = {path.removesuffix(".npy"): each for path, each in zip_members(content).items()}
        if others := sorted(members.keys() - set(known)):
            raise ValueError(
                f"jdrl does not recognise its array '{others[0]}'. Save only arrays named "
                f"{', '.join(known)}"
            )
        return {each: _only_array(members[each]()) for each in known if each in members}


def _only_array(file: IO[bytes]) -> Array:
    if b"\\" in file.read(_USUAL_HEADER).partition(b"{")[2].partition(b"\n")[0]:
        raise ValueError("its header is damaged")  # and Python would warn of the escape
    file.seek(0)
    array = np.asarray(np.lib.format.read_array(file))
    if file.read(1):  # and a zip's checksum is compared only at the end
        raise ValueError("it has extra data after the array")
    return array


def are_finite(array: Array) -> bool:
    """Whether it holds real numbers that are finite as float64."""
    if array.dtype.kind not in "fiub":
        return False
    largest = np.finfo(float).max
    return not array.size or bool(-largest <= array.min() <= array.max() <= largest)


def npz_bytes(arrays: Arrays) -> bytes:
    members = {}
    for name, array in arrays.items():
        np.save(saved := io.BytesIO(), array)
        members[f"{name}.npy"] = saved.getvalue()
    return zip_bytes(members)


def zip_bytes(members: dict[str, bytes]) -> bytes:
    """With no dates, so that equal content gives an equal file."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return packed.getvalue()
