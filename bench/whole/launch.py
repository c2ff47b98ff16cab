"""launch.py LIMIT COMMAND...: runs it for at most LIMIT seconds, then prints its seconds and peak bytes.

A child inherits its parent's peak memory, so the parent must be as small as this.
"""

import os
import signal
import sys
from time import perf_counter

start = perf_counter()
child = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ)
signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
signal.setitimer(signal.ITIMER_REAL, float(sys.argv[1]))
_, status, usage = os.wait4(child, 0)
print(f"\n{perf_counter() - start} {usage.ru_utime + usage.ru_stime} {usage.ru_maxrss * 1024}")
sys.exit(os.waitstatus_to_exitcode(status) != 0)
