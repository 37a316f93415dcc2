"""Commands for the user to paste into a shell."""

import re
import shlex
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress

_WINDOWS_SHELLS = ("cmd", "powershell", "pwsh", "bash")
_PLAIN = re.compile(r"(?!-[^-])[\w=:./\\+-]+")
_NOT_ALIKE_IN_DOUBLE_QUOTES = re.compile(r'[$`"“”„]|%.*%|\\$')


def command_line(words: Iterable[object], shell: str | None = None) -> str:
    """On Windows it suits both cmd and PowerShell where it can, and else the one that ran jdrl."""
    shell = shell or _users_shell()
    quote = shlex.quote if shell == "bash" else lambda word: _for_windows(word, shell)
    return " ".join(quote(str(word)) for word in words)


def _users_shell() -> str:
    if sys.platform != "win32":
        return "bash"
    import psutil

    with suppress(psutil.Error):
        for parent in psutil.Process().parents():
            if (name := str(parent.name()).lower().removesuffix(".exe")) in _WINDOWS_SHELLS:
                return name
    return "powershell"


def _for_windows(word: str, shell: str) -> str:
    if _PLAIN.fullmatch(word):
        return word
    if not _NOT_ALIKE_IN_DOUBLE_QUOTES.search(word):
        return f'"{word}"'
    escaped = subprocess.list2cmdline([word])
    if shell == "cmd":
        return re.sub(r'[()%!^"<>&|]', r"^\g<0>", escaped)
    if shell == "powershell":  # before 7.3 it adds the outer quotes, but escapes nothing
        word = escaped[1:-1] if escaped.startswith('"') else escaped
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
