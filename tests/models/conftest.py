import pytest

from emotrace.models.loading import load_embedder


@pytest.fixture(scope="session")
def minilm():
    return load_embedder("minilm")


@pytest.fixture(scope="session")
def fast():
    return load_embedder("fast")


@pytest.fixture(params=["minilm", "fast"])
def embedder(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def texts():
    return [
        "Thanks!",
        "My flight to Lisbon was delayed by three hours and I missed the connection.",
        "ERROR 1054 (42S22): Unknown column 'singer.name' in 'field list'",
        "Ieri sera ho cucinato per gli amici, è andata benissimo.",
        "The café on the corner closed; we'll meet at 7:30 instead.",
        "We walked along the river and talked about the old house for hours. " * 30,
    ]
