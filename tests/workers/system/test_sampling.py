"""The worker's own engines are not other load."""

import sys

from workers.core.progress import Tracker
from workers.system import processes, sampling

WORK_HALF_A_SECOND = "import time\nwhile time.process_time() < 0.5: pass"


def test_an_engine_that_has_ended_still_counts_as_the_workers():
    before = sampling._cpu_totals()

    processes.run([sys.executable, "-c", WORK_HALF_A_SECOND], Tracker())

    assert sampling._cpu_totals().worker_s - before.worker_s > 0.45
