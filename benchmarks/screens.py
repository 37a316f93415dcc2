"""Pictures of every workspace, and a list of any text in them that is clipped or overlaps.

python benchmarks/screens.py FOLDER [LOCATION ...] [--sizes 1280x720] [--presentation]

With no location it takes every example, and an environment with 25 actions. With --tabs it also
brings forward each view that is behind another's tab.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from driver import Window, close_window, rest, wait_for
from PySide6.QtWidgets import QTabBar

from jdrl_gui.plots.theme import DARK, LIGHT
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, example_names
from jdrl_gui.ui.commands import WORKSPACES

sys.path.append(str(Path(__file__).parents[1]))
from tests.ui.legibility import faults, is_busy, omissions, write_many_actions

THEMES = {"light": LIGHT, "dark": DARK}


def tab_turns(window: Window) -> Iterator[str]:
    """Shows the next tab of every place at each turn, and yields a suffix for the file's name."""
    yield ""
    bars = [x for x in window.workspaces.findChildren(QTabBar) if not x.visibleRegion().isEmpty()]
    for turn in range(1, max((each.count() for each in bars), default=0)):
        for bar in bars:
            bar.setCurrentIndex(min(turn, bar.count() - 1))
        yield f"-tab{turn + 1}"
    for bar in bars:
        bar.setCurrentIndex(0)


def settle(window: Window, patience: float) -> None:
    give_up = time.monotonic() + patience
    for _ in range(2):
        rest(0.2)
        wait_for(lambda: not is_busy(window) or time.monotonic() > give_up)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("locations", nargs="*")
    parser.add_argument("--sizes", default="1280x720,1920x1080")
    parser.add_argument("--themes", default="light,dark")
    parser.add_argument("--workspaces", default=",".join(WORKSPACES))
    parser.add_argument("--patience", type=float, default=30, help="seconds, for the truth")
    parser.add_argument("--presentation", action="store_true")
    parser.add_argument("--tabs", action="store_true")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    every = [
        *(EXAMPLE_PREFIX + name for name in example_names()),
        write_many_actions(arguments.folder),
    ]
    window, pictures, found = Window(), 0, 0
    window.session.run.failed.connect(print)
    window.commands.present.setChecked(arguments.presentation)
    window.show()
    for location in arguments.locations or every:
        window.arranging.turn_to("explore")
        before, name = window.pointer.newest, Path(str(location).removeprefix(EXAMPLE_PREFIX)).stem
        window.open(location)
        wait_for(lambda before=before: window.pointer.newest is not before)
        for workspace in arguments.workspaces.split(","):
            window.arranging.turn_to(workspace)
            for turn in tab_turns(window) if arguments.tabs else [""]:
                settle(window, arguments.patience)
                for size in arguments.sizes.split(","):
                    window.resize(*map(int, size.split("x")))
                    stem = f"{name}-{workspace}{turn}-{size}"
                    for theme in map(THEMES.__getitem__, arguments.themes.split(",")):
                        if window.theme is not theme:
                            window.set_theme(theme)
                        rest(0.3)
                        wait_for(lambda: not window.workspaces.pending)
                        rest(0.3)  # for the surface to be drawn in full detail
                        shade = "dark" if theme is DARK else "light"
                        window.grab().save(str(arguments.folder / f"{stem}-{shade}.png"))
                        pictures += 1
                    for fault in (*faults(window), *omissions(window)):
                        print(f"{stem}: {fault}", flush=True)
                        found += 1
    close_window(window)
    print(f"{pictures} pictures, {found} faults")


if __name__ == "__main__":
    main()
