"""Workers that die at a known point of a run, whatever the machine's pace."""

import multiprocessing
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from jdrl_gui.base.machine import hangs
from jdrl_gui.sweeps import cluster, local, work
from tests.own_tasks import Stall

TRAIN = work.train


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

        return TRAIN(job, folder, watched)

    return train


def train_locally(marker, *order):
    with patch.object(work, "train", dying_once(marker)):
        return local._train(*order)


def train_impatiently(*order):
    with patch.object(hangs, "GIVE_UP_SECONDS", 0.2):
        return local._train(*order)


def train_remotely(marker, *order):
    with patch.object(work, "train", dying_once(marker)):
        return cluster.train_remotely(*order)


def waiting_to_be_stopped(marker, job, begun, stopping):
    """A new run waits half way until it is stopped. Each leaves a line that says how it began."""

    def train(job, folder, keep_going):
        fractions = []

        def watched(fraction):
            fractions.append(fraction)
            if len(fractions) == 1:
                with Path(marker).open("a") as file:
                    print(fraction, file=file)
            if fraction > 0.5 and not Path(f"{marker}.again").exists():
                Path(f"{marker}.waiting").touch()
                while keep_going(fraction):
                    time.sleep(0.02)
            return keep_going(fraction)

        return TRAIN(job, folder, watched)

    with patch.object(work, "train", train):
        return cluster.train_remotely(job, begun, stopping)


def fatal_for_seed_0(tries, *order):
    """It leaves a line for each try, with the folder that it was training in."""

    def train(job, folder, keep_going):
        if job.settings["seed"] == 0:
            with Path(tries).open("a") as file:
                print(folder, file=file)
            os.kill(os.getpid(), signal.SIGKILL)
        return TRAIN(job, folder, keep_going)

    with patch.object(work, "train", train):
        return cluster.train_remotely(*order)


def always_dying(tries, job, folder):
    with Path(tries).open("a") as file:
        print(job.settings["seed"], file=file)
    if job.settings["seed"] == 0:
        os.kill(os.getpid(), signal.SIGKILL)
    return local._train(job, folder)
