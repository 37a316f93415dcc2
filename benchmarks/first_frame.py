"""Times `jdrl app` from its launch to a frame and a first estimate, and then the window's stalls.

    python benchmarks/first_frame.py logs/sac/Hopper-v4_1 [more arguments of jdrl app]

It then jumps to the episode's last steps, plays the episode, and plays a pair of episodes. With
PICTURES=FOLDER, it saves a screenshot of each stage.
"""

import os
import sys
import tempfile
import time

import psutil

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # as the command has them
_home = tempfile.TemporaryDirectory()
os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_DATA_HOME"] = _home.name
PROCESS = psutil.Process()
LAUNCHED = time.monotonic() - (time.time() - PROCESS.create_time())


def stages(window):
    """Each one's name, and the condition that ends it."""
    from jdrl_gui.ui.state.cursor import episode_step

    pointer = window.pointer

    def has_frame():
        focus = pointer.focus
        return focus and focus.snapshot.simulator.presentation.cache.get(focus.state)

    def lasting(seconds):
        end = time.monotonic() + seconds
        return lambda: time.monotonic() > end

    yield "window", lambda: True
    yield "frame", has_frame
    yield "first estimate", lambda: pointer.focus.truth
    late = max(len(pointer.focus.snapshot.episode.actions) - 5, 0)
    pointer.cursor.pin(episode_step(pointer.focus.snapshot, late))
    yield "late frame", lambda: pointer.focus.episode_index == late and has_frame()
    yield "late estimate", lambda: pointer.focus.truth
    pointer.cursor.pinned = None
    pointer.playback.set_playing(True)
    yield "playing", lasting(3)
    pointer.playback.set_playing(False)
    pointer.cursor.pin(episode_step(pointer.focus.snapshot, late // 2))
    window.arranging.turn_to("decide")
    pictures = pointer.answers.watchers["pair pictures"]
    yield "paired frames", lambda: pictures.answer and not pictures.busy
    pointer.explainer.play_or_pause()
    yield "playing the pair", lasting(3)


def watch(window):
    from PySide6.QtCore import QTimer

    left, timer = stages(window), QTimer(window, interval=5)
    (name, is_done), began = next(left), LAUNCHED
    last, longest = (time.monotonic(), time.thread_time()), (0.0, 0.0)

    def tick():
        nonlocal name, is_done, began, last, longest
        now = time.monotonic(), time.thread_time()
        longest = tuple(max(x, y - z) for x, y, z in zip(longest, now, last, strict=True))
        if is_done():
            print(
                f"{name:<18}{now[0] - began:6.1f} s, {now[0] - LAUNCHED:5.1f} s from launch, "
                f"{sum(PROCESS.cpu_times()[:2]):5.1f} s of CPU. Longest stall "
                f"{1000 * longest[0]:.0f} ms, or {1000 * longest[1]:.0f} ms of the window's CPU",
                flush=True,
            )
            if folder := os.environ.get("PICTURES"):
                window.grab().save(f"{folder}/{name}.png")
            began, longest = time.monotonic(), (0.0, 0.0)
            name, is_done = next(left, (None, None))
            if name is None:
                timer.stop()
                window.close()
        last = time.monotonic(), time.thread_time()

    timer.timeout.connect(tick)
    timer.start()


def main():
    from jdrl_gui import cli
    from jdrl_gui.ui import launch

    usual = launch._run
    launch._run = lambda window: (watch(window), usual(window))
    sys.argv = ["jdrl", "app", *sys.argv[1:]]
    cli.main()


if __name__ == "__main__":
    main()
