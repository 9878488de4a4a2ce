import pytest

from tests.store.clusters import RedisCluster


@pytest.fixture(scope="session")
def shared_cluster(tmp_path_factory):
    with RedisCluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started


@pytest.fixture
def cluster(shared_cluster):
    """Three primaries with a replica each, empty."""
    for node in shared_cluster.primaries():
        node.client.flushall()
        shared_cluster.await_replica(node)
    return shared_cluster
