"""The careless owner as a process of its own, for tests and benchmarks to send signals to."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil

from tests.waiting import wait_until

_PROGRAM = Path(__file__).with_name("careless_owner.py")


class Owner:
    """It leads a process group of its own."""

    def __init__(self, fake):
        self._process = subprocess.Popen(
            [sys.executable, _PROGRAM, fake.driver, fake.port],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        )
        self.pid = self._process.pid
        self.guard_pid = int(self.answer())
        self._guard = psutil.Process(self.guard_pid)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # The group's number stays ours until the process is waited for.
        with self._process, contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        # A guard that a failed test left frozen must wake in order to leave.
        with contextlib.suppress(psutil.NoSuchProcess):
            self._guard.resume()
        wait_until(self.guard_has_left, "the guard to leave")

    def guard_has_left(self):
        try:
            return self._guard.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    def say(self, word):
        print(word, file=self._process.stdin, flush=True)

    def answer(self):
        return self._process.stdout.readline().strip()

    def do(self, word):
        self.say(word)
        return self.answer()
