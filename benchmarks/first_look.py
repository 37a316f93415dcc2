"""`jdrl app` on agents with continuous actions: the wait for each view, a drag, and any stalls.

xvfb-run -a -s "-screen 0 1920x1200x24" python benchmarks/first_look.py PATH... [--pictures FOLDER]

Each PATH gets a process of its own, and the first times count from its start. A stall is the time
between two turns of the event loop, and is also given as the CPU time of the window's thread, which
other programs cannot lengthen. It exits 1 if a target is missed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FIRST_SECONDS, LONGEST_STALL, PATIENCE = 10.0, 0.1, 300.0
DRAG_SECONDS, MOVES_A_SECOND = 4, 60


def look(window, started, stem, missed):
    """A generator, which is resumed at each turn of the event loop. It yields what it is doing."""
    from PySide6.QtCore import QPoint, Qt
    from PySide6.QtTest import QTest

    from jdrl_gui.base.scene import Text
    from jdrl_gui.ui.cards.card import Card
    from jdrl_gui.ui.painting.body import is_blank

    pointer, views, left = window.pointer, window.views, Qt.MouseButton.LeftButton

    def has_frame():
        plot = views.frame.plot
        return plot and not all(isinstance(each, Text) for each in plot.body.items)

    def has_estimate():
        return pointer.focus and pointer.focus.truth and not pointer.focus.is_outdated

    def is_filled():
        cards = (each for each in window.findChildren(Card) if each.isVisible())
        arranged = not (pointer.pending or window.workspaces.pending)
        return has_estimate() and arranged and all(x.plot and not is_blank(x.plot) for x in cards)

    def timed(doing, since, **events):
        seconds, worked = {}, 0.0 if since == started else time.process_time()
        while len(seconds) < len(events):
            yield doing
            waited = time.time() - since
            for name, has_come in events.items():
                if name not in seconds and (has_come() or waited > PATIENCE):
                    seconds[name], busy = waited, time.process_time() - worked
                    print(f"  {doing}: {name} after {waited:.1f} s ({busy:.1f} s of this process)")
        if max(seconds.values()) > PATIENCE:
            missed.append(doing)
        return seconds

    def picture(name):
        if stem:
            resting = time.time()
            while time.time() < resting + 8:
                yield name
            yield None
            window.grab().save(f"{stem}-{name}.png")
            yield None

    def drag(doing, reach):
        slider, since, shown = views.actions.sliders[0], time.time(), set()

        def place(share):
            at = QPoint(round(slider.width() * (0.1 + reach * share)), slider.height() // 2)
            return slider.mapTo(window, at)

        QTest.mousePress(window.windowHandle(), left, pos=place(0))
        moves = 0
        while moves < DRAG_SECONDS * MOVES_A_SECOND:
            yield doing
            shown.add(pointer.focus.branches)
            if (due := int((time.time() - since) * MOVES_A_SECOND)) > moves:
                moves = min(due, DRAG_SECONDS * MOVES_A_SECOND)
                QTest.mouseMove(window.windowHandle(), place(moves / DRAG_SECONDS / MOVES_A_SECOND))
        QTest.mouseRelease(window.windowHandle(), left, pos=place(1))
        print(f"  {doing}: {(len(shown) - 1) / DRAG_SECONDS:.1f} new distributions a second")
        yield from timed(
            "after it", time.time(), estimate=lambda: not pointer.pending and has_estimate()
        )

    events = {"window": lambda: True, "frame": has_frame, "estimate": has_estimate}
    first = yield from timed("opening", started, **events, filled=is_filled)
    missed += [name for name in events if first[name] > FIRST_SECONDS]
    yield from picture("explore")
    yield from drag("dragging", 0.8)
    for name in ("train", "decide", "check"):
        window.arranging.turn_to(name)
        yield from timed(name, time.time(), filled=is_filled)
        yield from picture(name)
    window.arranging.turn_to("explore")
    window.commands.add_noise.trigger()
    yield from timed("adding noise", time.time(), filled=is_filled)
    yield from picture("noise")
    yield from drag("dragging with noise", 0.7)
    window.commands.play.trigger()
    since = time.time()
    while time.time() < since + DRAG_SECONDS:
        yield "playing"


def play(path, started, stem):
    from PySide6.QtCore import QTimer

    from jdrl_gui.cli import main
    from jdrl_gui.ui import launch

    run, missed, stalls = launch._run, [], []

    def watched(window):
        steps = look(window, float(started), stem, missed)
        last, doing = (time.monotonic(), time.thread_time()), "opening"

        def turn():
            nonlocal last, doing
            before, last = last, (time.monotonic(), time.thread_time())
            if doing:
                stalls.append((last[0] - before[0], last[1] - before[1], doing))
            try:
                doing = next(steps)
            except StopIteration:
                timer.stop()
                report()
                window.close()

        timer = QTimer(interval=5)
        timer.timeout.connect(turn)
        timer.start()
        window.session.run.failed.connect(missed.append)
        run(window)

    def report():
        for clock, name in enumerate(("Stalls", "By the thread's CPU time")):
            long = sorted((x for x in stalls if x[clock] > LONGEST_STALL), key=lambda x: -x[clock])
            worst = long[:5] or [max(stalls, key=lambda each: each[clock])]
            listed = ", ".join(f"{1000 * each[clock]:.0f} ms ({each[2]})" for each in worst)
            print(f"  {name}: {len(long)} over 100 ms. The longest: {listed}")
        missed.extend({"stalls" for each in stalls if each[0] > LONGEST_STALL})
        print(f"  Missed: {', '.join(missed)}" if missed else "  All met", flush=True)

    launch._run, sys.argv = watched, ["jdrl", "app", path]
    main()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--pictures", type=Path, help="a folder for a picture of each workspace")
    arguments, met = parser.parse_args(), True
    for path in arguments.paths:
        stem = arguments.pictures / path.name if arguments.pictures else ""
        with tempfile.TemporaryDirectory() as home:
            own = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME"), home)
            own |= dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
            command = [sys.executable, __file__, "--play", path, str(time.time()), stem]
            done = subprocess.run(command, env=os.environ | own, stdout=subprocess.PIPE, text=True)
        print(path, done.stdout, sep="\n", flush=True)
        met &= done.returncode == 0 and "All met" in done.stdout
    sys.exit(not met)


if __name__ == "__main__":
    play(*sys.argv[2:]) if sys.argv[1:2] == ["--play"] else main()
