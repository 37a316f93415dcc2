"""Safetensors files whose JSON header carries a format version and a checksum."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from jdrl_gui.base.arrays import Arrays
from jdrl_gui.base.errors import JdrlError, describe
from jdrl_gui.base.files import explained, replacing
from jdrl_gui.base.version import __version__
from jdrl_gui.envs.gym.user_modules import Untrusted

FORMAT_VERSION = 3
LARGEST_HEADER = 4 << 20

Header = dict[str, Any]


def encode_container(header: Header, arrays: Arrays) -> bytes:
    return safetensors.numpy.save(*_with_checksum(header, arrays))


def write_container(path: Path, header: Header, arrays: Arrays) -> None:
    """Straight from the arrays, which may be too large to copy."""
    with replacing(path) as partial:
        partial.touch()
        mode = partial.stat().st_mode
        tensors, metadata = _with_checksum(header, arrays)
        try:
            safetensors.numpy.save_file(tensors, partial, metadata)
        except safetensors.SafetensorError as error:
            raise OSError(str(error).rpartition(": ")[2]) from None
        partial.chmod(mode)  # the library makes its files private


def decode_container(content: bytes) -> tuple[Header, Arrays]:
    header = _header(content)
    with _whole():
        return _checked(header, safetensors.numpy.load(content))


def read_container(path: Path) -> tuple[Header, Arrays]:
    with explained("read", path):
        with path.open("rb") as file:
            header = _header(file.read(8 + LARGEST_HEADER))
        with _whole():
            return _checked(header, safetensors.numpy.load_file(path))


def checksum(header: Header, arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        digest.update(array.ravel().view(np.uint8).data)
    return digest.hexdigest()


@contextmanager
def opening(path: Path) -> Iterator[None]:
    """Report any error in reading the file's content as a fault of the file."""
    try:
        yield
    except Untrusted:
        raise
    except JdrlError as error:
        raise JdrlError(f"Cannot open {path}: {str(error).rstrip('.')}.") from error
    except Exception as error:
        raise JdrlError(f"Cannot open {path}: it is damaged ({describe(error)}).") from error


def _with_checksum(header: Header, arrays: Arrays) -> tuple[Arrays, dict[str, str]]:
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = json.loads(json.dumps({"format_version": FORMAT_VERSION, **header}))
    return arrays, {"jdrl": json.dumps(header | {"checksum": checksum(header, arrays)})}


def _header(content: bytes) -> Header:
    if not content:
        raise JdrlError("the file is empty")
    if content[8:9] != b"{":
        raise JdrlError("it is not a jdrl checkpoint")
    if (length := int.from_bytes(content[:8], "little")) > LARGEST_HEADER:
        raise JdrlError(f"its header is larger than the limit, {LARGEST_HEADER >> 20} MB")
    if len(content) < 8 + length:
        raise JdrlError("it is incomplete")
    metadata = json.loads(content[8 : 8 + length]).get("__metadata__", {})
    if "jdrl" not in metadata:
        raise JdrlError("it is a safetensors file, but not a jdrl checkpoint")
    header: Header = json.loads(metadata["jdrl"])
    if header["format_version"] > FORMAT_VERSION:
        raise JdrlError(
            f"it has format {header['format_version']}, and jdrl {__version__} reads formats "
            f"up to {FORMAT_VERSION}. Upgrade jdrl"
        )
    return header


@contextmanager
def _whole() -> Iterator[None]:
    try:
        yield
    except safetensors.SafetensorError as error:
        raise JdrlError(f"it is damaged or incomplete ({error})") from None


def _checked(header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    if header.pop("checksum", None) != checksum(header, arrays):
        raise JdrlError("it is damaged (its checksum does not match)")
    return header, arrays
