"""A question for the evaluation service, and what is known of its answer."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

T = TypeVar("T")


class Query(ABC, Generic[T]):
    """Subclass it as a frozen dataclass. Equal queries share one answer, so the fields that are
    compared must determine it.
    """

    is_cached: ClassVar[bool] = True
    """Whether its answer is kept once no watch wants it."""

    @abstractmethod
    def estimates(self) -> Iterable[T]:
        """Yield better and better answers, of which the last is final.

        It runs in a background thread, and must call `check_cancelled` many times a second. If it
        is cancelled and wanted again, it is called again on the same object.
        """

    def final(self) -> T:
        """The last of `estimates`, for a caller that waits."""
        return deque(self.estimates(), maxlen=1)[0]

    def preview(self) -> T | None:
        """A rough answer, if one can be had in a few milliseconds."""
        return None

    def size(self, value: T) -> int:
        """Roughly the bytes that the cache would keep alive for this answer."""
        return 4 << 20

    @property
    def delay(self) -> float:
        """The seconds for which it must stay wanted before its work begins."""
        return 0.0

    @property
    def subject(self) -> Hashable:
        """A key that is equal for the same question about different steps of one run.

        An earlier query on the subject is finished first, and its answer is shown meanwhile.
        """
        return self

    @property
    def patience(self) -> float:
        """Its `delay` while an earlier answer on the subject can be shown. It may be infinite."""
        return 0.0


@dataclass(frozen=True)
class Answer(Generic[T]):
    """What is known so far."""

    query: Query[T]
    """The query that it answers, which may be an earlier one on the same subject."""
    value: T | None = None
    is_final: bool = False
    error: str = ""
    progress: str = ""
    """The work's latest report, such as "Rollouts: 24 of 1,000"."""

    @property
    def is_pending(self) -> bool:
        return not (self.is_final or self.error)
