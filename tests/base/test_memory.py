import subprocess
import sys

import psutil
import pytest

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.machine import memory

UNDER_A_LIMIT = """
import resource
from jdrl_gui.base.machine.memory import require_memory
resource.setrlimit(resource.RLIMIT_RSS, (10**9, 10**9))
require_memory(5e8, "This", "")
require_memory(1e9, "That", "Ask for less.")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no ulimit")
def test_a_refusal_names_the_need_the_limit_of_the_job_and_the_way_out():
    done = subprocess.run([sys.executable, "-c", UNDER_A_LIMIT], capture_output=True, text=True)
    assert "That would take about 1.0 GB, and 0." in done.stderr
    assert "under the limit of this container or job. Ask for less." in done.stderr


def test_more_than_the_machine_has_is_refused():
    with pytest.raises(JdrlError, match="of memory is free"):
        memory.require_memory(psutil.virtual_memory().total, "It", "")
