"""Opening, saving and exporting, one after another."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from PySide6.QtCore import Signal

from jdrl_gui.ui.workers.threads import Background

T = TypeVar("T")


@dataclass(eq=False)
class _Job:
    news: str
    saves: bool


class Jobs(Background):
    noted = Signal(str)
    save_failed = Signal()

    def start(
        self, news: str, work: Callable[[], T], then: Callable[[T], object], saves: bool = False
    ) -> None:
        """One that `saves` what cannot be made again is finished even if the window is closed."""

        def finish(result: T) -> None:
            self.noted.emit("")
            then(result)

        self.noted.emit(news)
        self._submit(_Job(news, saves), lambda _: partial(finish, work()))

    def cancel_all_but_saving(self) -> list[str]:
        """What was given up."""
        jobs = [each for each in self._wanted if isinstance(each, _Job)]
        self._wanted = [each for each in jobs if each.saves]
        return [each.news for each in jobs if not each.saves]

    def _fail(self, ticket: object, message: str) -> None:
        super()._fail(ticket, message)
        if isinstance(ticket, _Job) and ticket.saves:
            self.save_failed.emit()
