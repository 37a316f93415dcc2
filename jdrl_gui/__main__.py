import multiprocessing

from jdrl_gui.cli import main

if __name__ == "__main__":
    multiprocessing.freeze_support()  # in a bundle, workers start through this same program
    main()
