"""The errors that users see. Their messages name the cause and, where there is one, the fix."""

import difflib
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path

_MOST_CHOICES_LISTED = 16
_LONGEST_NAME = 200

FAULTS = (Exception, SystemExit)
"""All that someone else's code may raise by mistake."""


class JdrlError(Exception):
    """Something the user can put right: a name, a value, a file or the machine's set-up."""


class StartAgain(Exception):
    """What has been found so far must be thrown away, and the work begun again."""


class TrainingError(JdrlError):
    """A run failed after it had started."""


class Exited(TrainingError):
    """The user's code called `sys.exit()`, which would otherwise pass for success."""


class WorkerDied(TrainingError):
    """A worker process crashed or was killed."""


class NotResponding(TrainingError):
    """The user asked to stop, and the environment was in a call that did not return."""


class TooLarge(JdrlError):
    """An environment is beyond what can be solved exactly, though it can be sampled."""


class OutOfMemory(JdrlError):
    """Work could not go on, though what had been learned is sound."""


def unknown_name(kind: str, name: str, choices: Iterable[str]) -> JdrlError:
    """The error for a name that is not among `choices`, with the nearest one suggested."""
    name = name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…"
    by_folded = {choice.casefold(): choice for choice in choices}
    folded = name.casefold()
    nearest = difflib.get_close_matches(folded, by_folded, n=1, cutoff=0.6)
    nearest = nearest or [choice for choice in by_folded if folded and folded in choice]
    message = f"Unknown {kind} '{name}'."
    if nearest:
        message += f" Did you mean '{by_folded[nearest[0]]}'?"
    if not by_folded:
        message += " There are none to choose from."
    elif len(by_folded) <= _MOST_CHOICES_LISTED:
        message += f" Choose from: {', '.join(by_folded.values())}."
    return JdrlError(message)


def require_text(what: str, *texts: str) -> None:
    """Refuse text that holds undecodable bytes, which Python keeps as lone surrogates."""
    try:
        "".join(texts).encode()
    except UnicodeEncodeError:
        raise JdrlError(
            f"{what} contains bytes that are not valid text in the system's encoding."
        ) from None


def blame(error: BaseException) -> str:
    """`describe`, with the file and line in the user's code, or else in a library's."""
    if isinstance(error, JdrlError | SyntaxError):  # which say where for themselves
        return describe(error)
    return describe(error) + place_in(traceback.extract_tb(error.__traceback__))


def place_in(stack: traceback.StackSummary) -> str:
    """The innermost " (file, line N)" of the user's code, or else of a library's, or ""."""
    installed = [sysconfig.get_path(each) for each in ("stdlib", "purelib", "platlib")]
    ours = str(Path(__file__).parents[1]), "<frozen"
    frames = [each for each in stack if not each.filename.startswith(ours)]
    frames = [each for each in frames if not each.filename.startswith(tuple(installed))] or frames
    return f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""


def exit_status(error: JdrlError) -> int:
    """1 for work that failed, and 2 for a request that was refused."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, WorkerDied):  # whatever was being done at the time
        cause = cause.__context__
    return 1 if cause or isinstance(error, TrainingError) else 2


def describe(error: BaseException) -> str:
    """One line for the user, whether or not the error was foreseen."""
    if isinstance(error, SystemExit):
        return f"The code called sys.exit({'' if error.code is None else repr(error.code)})"
    return str(error) if isinstance(error, JdrlError) else f"{type(error).__name__}: {error}"
