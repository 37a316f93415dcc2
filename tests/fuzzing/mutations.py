"""Seeded changes to an input, and the loop that tries them. JDRL_FUZZ=N tries N times as many."""

import io
import os
import random
import traceback
import warnings
import zipfile
from collections import Counter

import numpy as np

from jdrl_gui import JdrlError

TRIED = Counter()
ODD_VALUES = [True, False, 0, -1, 2, 0.5, 1e300, 10**30, "", "x", "0.5", [], [[1]], {"a": [1]}]
_TOKENS = [
    *"0159.,;:-+−eE%_ \t\n\0\"'\\/=<>≤!@#$()[]{}~é٣²\u00a0",
    *("nan", "inf", "1e400", "1e308", "1e-320", "00", "9" * 5000, "[" * 3000, "true", "None"),
]


def fuzz(count, case, may_refuse=True):
    """`case(rng)` reads one input, and asserts that it was read rightly. A JdrlError is a refusal.

    Any other exception is a fault, as is any warning. Each kind is reported once, with its seed.
    """
    faults, outcomes = {}, Counter()
    for seed in range(count * int(os.environ.get("JDRL_FUZZ", 1))):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                case(random.Random(seed))
                outcomes["read"] += 1
            except Exception as error:
                outcomes["refused"] += 1
                if not (may_refuse and isinstance(error, JdrlError)):
                    place = traceback.extract_tb(error.__traceback__)[-1]
                    kind = f"{type(error).__name__} at {place.filename}:{place.lineno}"
                    faults.setdefault(kind, f"seed {seed}: {error!s:.300}")
        for each in caught:
            kind = f"{each.category.__name__} at {each.filename}:{each.lineno}"
            faults.setdefault(kind, f"seed {seed}: {each.message!s:.300}")
    TRIED.update(outcomes)
    assert not faults, "\n".join(f"{kind}, {first}" for kind, first in faults.items())
    assert outcomes["read"], "every case was refused, so no answer was checked"


def damaged(rng, content):
    """Mostly near an end, where the formats keep their headers and directories."""
    reach = min(len(content), rng.choice([150, 400, len(content)]))
    at = rng.choice([rng.randrange(reach), len(content) - 1 - rng.randrange(reach)])
    head, byte, tail = content[:at], content[at], content[at + 1 :]
    flipped = head + bytes([byte ^ 1 << rng.randrange(8)]) + tail
    return rng.choice(
        [
            *[flipped] * 4,
            head + bytes([rng.choice([0, 12, 14, 99, 255])]) + tail,
            head + rng.randbytes(rng.randrange(9)) + tail,
            head + bytes(len(tail[:64]) + 1) + tail[64:],
            head,
            content + content[at:],
        ]
    )


def mistyped(rng, text):
    for _ in range(rng.choice([0, 1, 1, 1, 2, 3])):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice([*_TOKENS, "", "", ""]) + text[at + rng.randrange(2) :]
    return text


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, each in members.items():
            archive.writestr(zipfile.ZipInfo(name), each, method)
    return content.getvalue()


def repacked(rng, content):
    """The same files, as a desktop zips them again once they have been unpacked."""
    folder = rng.choice(["", "agent/", "My files/é/", "agent\\", "./"])
    members = {folder + name: each for name, each in members_of(content).items()}
    if rng.random() < 0.5:
        members |= {f"__MACOSX/{folder}._{n[len(folder) :]}": b"\0\5\26\7" for n in members}
        members |= {f"{folder}.DS_Store": b"\0\0\0\1Bud1"}
    if folder and rng.random() < 0.5:
        members[folder] = b""
    methods = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA
    return zipped(dict(rng.sample(list(members.items()), len(members))), rng.choice(methods))


def saved(array):
    np.save(content := io.BytesIO(), array)
    return content.getvalue()


def npz(arrays):
    return zipped({f"{name}.npy": saved(each) for name, each in arrays.items()})


def retyped(rng, array):
    """The same values, if they are multiples of a small power of two."""
    if array.dtype.kind == "U":
        return rng.choice([np.char.encode(array), array.astype(">U20")])
    kinds = [">f8", "f4", "f2", "g", *(["i1", ">i4"] if (array % 1 == 0).all() else [])]
    return array.astype(rng.choice(kinds), order=rng.choice("CF"))


def deformed(rng, array):
    """With another shape or type, or an odd value."""
    if array.dtype.kind in "fiu" and array.size and rng.random() < 0.4:
        array = array.astype(rng.choice(["f8", "g"]))
        odd = [np.nan, np.inf, -np.inf, -1, 0, 0.5, 1.5, 7, 1e308, np.finfo(array.dtype).max]
        array.flat[rng.choice([rng.randrange(array.size), slice(None)])] = rng.choice(odd)
        return array
    rows = np.atleast_1d(array)
    shaped = [rows[None], rows[..., None], rows.T, rows.ravel(), rows[1:], rows[:1], rows[:0]]
    shaped += [np.concatenate([rows, rows]), rows.ravel()[:1].reshape(rows.shape[:0] or -1)]
    kinds = ["O", "U9"] if array.dtype.kind == "U" else ["O", "U9", "S9", "?", "i1", "m8[s]"]
    with np.errstate(all="ignore"):
        typed = [array.astype(each) for each in kinds] + [np.zeros(array.shape, "f4,f4")]
    return rng.choice(shaped + typed + ([] if array.dtype.kind == "U" else [array + 1j]))
