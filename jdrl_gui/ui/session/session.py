"""The parts that change the run on screen, and the work that they have under way."""

from PySide6.QtCore import QObject, Signal

from jdrl_gui.ui.session.current_run import CurrentRun
from jdrl_gui.ui.session.files import Files
from jdrl_gui.ui.session.reviewing import ReviewWork
from jdrl_gui.ui.session.solving import Solving
from jdrl_gui.ui.session.training import TrainingControl
from jdrl_gui.ui.state.pointer import Pointer
from jdrl_gui.ui.workers.threads import Background
from jdrl_gui.ui.workers.trainer import Trainer


class Session(QObject):
    busy_changed = Signal()

    def __init__(self, pointer: Pointer, parent: QObject) -> None:
        super().__init__(parent)
        self._service, self._window = pointer.answers.service, parent
        self.run = CurrentRun(pointer, self)
        self.training = TrainingControl(pointer, self.run)
        self.solving = Solving(pointer, self.run, self.training)
        self.files = Files(pointer, self.run, self.training)
        self.reviewing = ReviewWork(pointer, self.run, self.files.jobs)
        self.waited_for = self.solving.solver, self.training.preparer, self.files.jobs
        """The work that the user has asked for, which the status bar shows and can cancel."""
        self.training.busy_changed.connect(self.busy_changed)
        for work in self.waited_for:
            work.failed.connect(self.run.failed)
            work.busy_changed.connect(self.busy_changed)

    @property
    def trainer(self) -> Trainer | None:
        return self.training.trainer

    @property
    def busy(self) -> bool:
        return bool(self.training.once_saved) or any(each.busy for each in self.waited_for)

    def cancel(self) -> None:
        self.training.once_saved = None
        self.solving.solver.cancel()
        self.training.preparer.cancel()
        self.files.jobs.cancel_all_but_saving()
        self.run.noted.emit("Cancelled.")
        self.busy_changed.emit()

    def leave(self) -> None:
        """Stop any run, and start nothing after it."""
        self.training.once_saved = None
        self.solving.solver.cancel()
        self.training.stop()

    def shut_down(self, wait: bool = False) -> None:
        """Only a window that is gone may `wait` for its threads."""
        self.leave()
        if self.trainer and wait:
            self.trainer.wait()
        for each in self._window.findChildren(Background):
            each.shut_down(wait)
        self._service.close(wait)
