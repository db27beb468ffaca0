"""Waiting on a condition, and never on a sleep."""

import time


def wait_until(condition, what="the condition", timeout_s=20):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.002)
    return result
