from contextlib import ExitStack

import pytest

from rascan.device.lasers import GuardedLaser


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def plug_in(stack, tmp_path):
    """Serve a fake laser of some kind, in some state, until the test ends."""
    return lambda kind, **state: stack.enter_context(kind(tmp_path, **state))


@pytest.fixture
def guarded(stack):
    """Connect to a fake through a real guard, until the test ends."""
    return lambda fake, **options: stack.enter_context(
        GuardedLaser(fake.driver, fake.port, **options)
    )
