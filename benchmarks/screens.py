"""Pictures of every workspace, and a list of any text in them that is clipped or overlaps.

python benchmarks/screens.py FOLDER [LOCATION ...] [--sizes 1280x720] [--presentation]

With no location it takes every example, and an environment with 25 actions.
"""

import argparse
import sys
import time
from pathlib import Path

from driver import Window, close_window, rest, wait_for

from jdrl_gui.plots.theme import DARK, LIGHT
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, example_names
from jdrl_gui.ui.commands import WORKSPACES

sys.path.append(str(Path(__file__).parents[1]))
from tests.ui.legibility import faults, is_busy, write_many_actions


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
            settle(window, arguments.patience)
            for size in arguments.sizes.split(","):
                window.resize(*map(int, size.split("x")))
                for theme in arguments.themes.split(","):
                    window.set_theme({"light": LIGHT, "dark": DARK}[theme])
                    rest(0.6)
                    window.grab().save(
                        str(arguments.folder / f"{name}-{workspace}-{size}-{theme}.png")
                    )
                    pictures += 1
                for fault in faults(window):
                    print(f"{name}, {workspace}, {size}: {fault}", flush=True)
                    found += 1
    close_window(window)
    print(f"{pictures} pictures, {found} faults")


if __name__ == "__main__":
    main()
