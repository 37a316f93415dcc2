"""The `jdrl` command."""

import gc
import os
import sys

from jdrl_gui.base.errors import JdrlError, describe, exit_status
from jdrl_gui.base.messages import show_warnings_as_messages
from jdrl_gui.cli.output import spell_out_what_cannot_be_encoded


def main() -> None:
    """A user's mistake exits 2 and a run that fails exits 1, each with a message."""
    # Every matrix here is small, and threads only get in the way of training and painting.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    from jdrl_gui.cli.commands import commands

    spell_out_what_cannot_be_encoded()
    show_warnings_as_messages()
    gc.set_threshold(50_000)  # the usual 700 costs a third of the time to read a large table
    try:
        commands(prog_name="jdrl")
    except JdrlError as error:
        print(f"jdrl: {error}", file=sys.stderr)
        sys.exit(exit_status(error))
    except Exception as error:
        if os.environ.get("JDRL_DEBUG"):
            raise
        print(f"jdrl: {describe(error)}. JDRL_DEBUG=1 shows where this arose.", file=sys.stderr)
        sys.exit(1)
