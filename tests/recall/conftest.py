import pytest

from emotrace.models.loading import load_embedder
from tests.recall.memories import Remembered


@pytest.fixture(scope="session")
def minilm():
    return load_embedder("minilm")


@pytest.fixture
def remembered(minilm):
    return Remembered(minilm)
