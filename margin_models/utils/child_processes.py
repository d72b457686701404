"""Ending a child process when this one ends, however that happens.

A thread in the child would need the GIL, which a compiled loop may never let go of. Linux's PR_SET_PDEATHSIG
follows the thread that started the child, and other systems lack it. So a third, tiny process waits for
the end of a pipe that only we hold open.
"""

import os
import subprocess
import sys
import threading
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

# On Windows, which has no SIGKILL, `os.kill` ends a process whatever the number.
_GUARD = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.stdin.read()
os.kill(int(sys.argv[1]), 9)
"""
_guards: set[subprocess.Popen[bytes]] = set()


def end_with_us(child: BaseProcess) -> None:
    guard = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _GUARD, str(child.pid)],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _guards.add(guard)

    def dismiss() -> None:
        """Once the child has ended, its number may go to another process."""
        wait([child.sentinel])
        guard.kill()
        guard.communicate()
        _guards.discard(guard)

    threading.Thread(target=dismiss, daemon=True).start()


def _close_the_pipes() -> None:
    """A fork of this process would hold them open after our end."""
    for guard in _guards:
        assert guard.stdin is not None
        guard.stdin.close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_close_the_pipes)
