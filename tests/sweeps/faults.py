"""Workers that die at a known point of a run, whatever the machine's pace."""

import multiprocessing
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from jdrl_gui.sweeps import cluster, local, work
from tests.own_tasks import Stall


class Quitter(Stall):
    def __init__(self, quits=False):
        super().__init__()
        self.quits = quits

    def demand(self):
        if self.quits and multiprocessing.parent_process():  # so the grid's check passes
            sys.exit()
        return super().demand()


def dying_once(marker):
    """`work.train`, except that the first process to come half way is killed there."""

    def train(job, folder, keep_going=lambda _: True):
        def watched(fraction):
            if fraction > 0.5:
                with suppress(FileExistsError):
                    Path(marker).touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)
            return keep_going(fraction)

        return work.train(job, folder, watched)

    return train


def serve(marker, pipe):
    with patch.object(local, "train", dying_once(marker)):
        local._serve(pipe)


def train_remotely(marker, job):
    with patch.object(cluster, "train", dying_once(marker)):
        return cluster.train_remotely(job)


def fatal_for_seed_0(tries, job):
    """It leaves a line for each try, with the folder that it was training in."""

    def train(job, folder):
        if job.settings["seed"] == 0:
            with Path(tries).open("a") as file:
                print(folder, file=file)
            os.kill(os.getpid(), signal.SIGKILL)
        return work.train(job, folder)

    with patch.object(cluster, "train", train):
        return cluster.train_remotely(job)
