import uuid

import pytest

from emotrace import Client
from emotrace.server.serving import running
from emotrace.settings import Settings
from tests.store.clusters import chosen_program, chosen_store
from tests.support.deployments import on_kafka
from tests.support.processes import Server
from tests.support.tenants import Tenant


@pytest.fixture(scope="session", autouse=True)
def _redis_program():
    with chosen_program():
        yield


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """An embedded server with no keys. Tests share it, so each uses a `subject` of its own."""
    with chosen_store(tmp_path_factory.mktemp("open")) as store, Server(**store) as started:
        yield started


@pytest.fixture
def client(server):
    with Client(server.url) as opened:
        yield opened


@pytest.fixture
def subject():
    return f"subject-{uuid.uuid4().hex[:8]}"


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    """An embedded server for tests that make tenants."""
    with chosen_store(tmp_path_factory.mktemp("keyed")) as store, Server(**store) as started:
        yield started


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """The API and two Faust workers on a broker."""
    with on_kafka(tmp_path_factory.mktemp("kafka")) as started:
        yield started


@pytest.fixture(
    scope="session", params=["embedded", pytest.param("kafka", marks=pytest.mark.xdist_group("kafka"))]
)
def deployment(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def tenant(embedded):
    """A client that is the admin of a new tenant, whose settings and weights are the test's own."""
    with Tenant(embedded) as made:
        yield made


@pytest.fixture
def pipeline(deployment):
    """As `tenant`, once on each transport."""
    with Tenant(deployment) as made:
        yield made


@pytest.fixture
def start(tmp_path):
    """Starts a server in this process with the given settings, which is quicker than a command."""
    return lambda **settings: running(Settings(**{"port": 0, "data": str(tmp_path / "data")} | settings))
