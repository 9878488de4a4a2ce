"""Each kind of fault once. A deployment lives through its class of faults, and is verified after each."""

import random

import pytest

from tests.faults import kinds
from tests.faults.rig import KafkaRig, OwnBrokerRig, Rig
from tests.faults.verifier import Verdict
from tests.faults.workload import Round, generated_runs


@pytest.fixture(scope="class")
def embedded_rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("faults")) as rig:
        yield rig


@pytest.fixture(scope="class")
def kafka_rig(tmp_path_factory):
    with KafkaRig(tmp_path_factory.mktemp("faults")) as rig:
        yield rig


@pytest.fixture(scope="class")
def own_broker_rig(tmp_path_factory):
    with OwnBrokerRig(tmp_path_factory.mktemp("faults")) as rig:
        yield rig


def survives(rig, fault):
    name = fault.__name__
    rig.play(fault, Round(name, generated_runs(name)), random.Random(name))
    assert rig.verify() == Verdict(), rig.logs()


@pytest.mark.xdist_group("faults-workers")
class TestWorkers:
    @pytest.mark.parametrize("fault", kinds.OF_WORKERS)
    def test_survives(self, kafka_rig, fault):
        survives(kafka_rig, fault)


@pytest.mark.xdist_group("faults-kafka")
class TestKafka:
    @pytest.mark.parametrize("fault", kinds.AROUND_WORKERS)
    def test_survives(self, kafka_rig, fault):
        survives(kafka_rig, fault)

    def test_a_transactions_marker_leaves_no_lag(self, kafka_rig):
        survives(kafka_rig, kinds.end_in_a_transaction)

    @pytest.mark.parametrize("fault", kinds.OF_THE_LOG)
    def test_survives_its_log(self, kafka_rig, fault):
        survives(kafka_rig, fault)


@pytest.mark.xdist_group("faults-broker")
class TestBroker:
    @pytest.mark.parametrize("fault", kinds.OF_THE_BROKER)
    def test_survives(self, own_broker_rig, fault):
        survives(own_broker_rig, fault)


@pytest.mark.xdist_group("faults-embedded")
class TestEmbedded:
    @pytest.mark.parametrize("fault", kinds.EMBEDDED)
    def test_survives(self, embedded_rig, fault):
        survives(embedded_rig, fault)
