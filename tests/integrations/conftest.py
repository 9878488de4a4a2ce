import pytest

from emotrace.integrations.guard import Guard
from tests.integrations.trap import PATIENCE, teach


@pytest.fixture
def taught(client, subject):
    """A subject in which an earlier run got out of the trap."""
    teach(client, subject)
    return subject


@pytest.fixture
def make_guard(client, taught):
    return lambda **options: Guard(taught, client=client, **{"timeout": PATIENCE} | options)
