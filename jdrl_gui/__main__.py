import multiprocessing
import sys

from jdrl_gui.cli import main

if __name__ == "__main__":
    multiprocessing.freeze_support()  # in a bundle, workers start through this same program
    if sys.argv[1:] == ["--worker"]:
        from jdrl_gui.base.machine.processes import serve

        serve()
    main()
