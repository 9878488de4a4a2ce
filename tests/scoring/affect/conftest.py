import pytest

from tests.scoring.affect.diary import Diary


@pytest.fixture
def diary(tenant):
    """Feedback moves a tenant's weights, so each test has a tenant of its own."""
    return Diary(tenant)
