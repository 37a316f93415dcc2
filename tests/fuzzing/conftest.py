import os

from tests.fuzzing.mutations import TRIED


def pytest_terminal_summary(terminalreporter):
    if "JDRL_FUZZ" in os.environ and TRIED:
        terminalreporter.write_line(f"{TRIED.total():,} fuzzed cases: {dict(TRIED)}")
