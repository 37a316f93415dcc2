"""Lists what a bundle contains and under which licences, and copies their texts into it."""

import platform
import re
import shutil
import subprocess
import sysconfig
from importlib import metadata
from pathlib import Path

_NOTICE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_LONGEST_NAME = 100


def write_licences(sources: list[str], bundle: Path) -> None:
    """`sources` are the files that went in."""
    packed = {Path(each).resolve() for each in sources if each}
    rows = [("Python", platform.python_version(), "PSF-2.0")]
    _copy([Path(sysconfig.get_path("stdlib"), "LICENSE.txt")], bundle, "Python")
    for package in metadata.distributions():
        files = {Path(str(each.locate())).resolve() for each in package.files or ()}
        if files & packed:
            packed -= files
            rows.append((package.name, package.version, _licence(package)))
            _copy(sorted(each for each in files if _NOTICE.match(each.name)), bundle, package.name)
    libraries = {path for path in packed if re.match(r"lib.*\.(so|dylib)|.*\.dll", path.name)}
    for path in sorted(libraries):
        if not path.name.startswith("libpython"):
            owner = _debian_owner(path)
            _copy([Path("/usr/share/doc", owner, "copyright")] * bool(owner), bundle, owner)
            rows.append((path.name, "system", f"See licences/{owner}" if owner else "Unknown"))
    lines = [" | ".join(row) for row in sorted(set(rows), key=lambda row: row[0].casefold())]
    (bundle / "LICENCES.md").write_text(
        "# What this bundle contains\n\nThe texts that each part ships are in licences/.\n\n"
        + "".join(f"| {line} |\n" for line in ["Part | Version | Licence", "---|---|---", *lines]),
        encoding="utf-8",
    )


def _licence(package: metadata.Distribution) -> str:
    fields = package.metadata.json
    stated = str(fields.get("license_expression") or fields.get("license") or "")
    if stated and len(stated) <= _LONGEST_NAME and "\n" not in stated:
        return stated
    classes = [each for each in fields.get("classifier", ()) if each.startswith("License")]
    named = ", ".join(each.rpartition(":: ")[2] for each in classes)
    return named or f"See licences/{package.name}"


def _debian_owner(path: Path) -> str:
    if not shutil.which("dpkg"):
        return ""
    found = subprocess.run(["dpkg", "-S", f"*/{path.name}"], capture_output=True, check=False)
    return found.stdout.decode().partition(":")[0]


def _copy(texts: list[Path], bundle: Path, owner: str) -> None:
    found = [text for text in texts if text.is_file() and text.suffix not in (".py", ".pyc")]
    for number, text in enumerate(found, 1):
        (folder := bundle / "licences" / owner).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(text, folder / (f"{number}-{text.name}" if len(found) > 1 else text.name))
