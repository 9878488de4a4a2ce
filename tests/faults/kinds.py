"""The faults. Each strikes during a round of traffic, checks what an operator would see, and mends it."""

import json
import os
import signal
import time

from confluent_kafka import Producer

from emotrace.store.backend.checkpoints import read_checkpoints
from tests.faults.rig import PARTITIONS, KafkaRig, paused
from tests.support.deployments import admin, delete_records, pad
from tests.support.processes import PATIENCE, eventually


def kill_worker(rig, traffic, rng):
    _lose_worker(rig, traffic, rng, lambda worker: worker.kill())


def kill_supervisor(rig, traffic, rng):
    """Its stages must follow it, or they would keep their partitions with no one to restart them."""
    _lose_worker(rig, traffic, rng, lambda worker: worker.popen.kill())


def kill_stage(rig, traffic, rng):
    os.kill(_catch_mid_batch(rig, traffic, rng), signal.SIGKILL)


def pause_worker(rig, traffic, rng):
    """It wakes with a batch in hand that another has long since committed."""
    rig.scale(2)
    worker = rig.take_out(_catch_mid_batch(rig, traffic, rng, points=("computed", "sent")))
    with paused(worker):
        rig.release()
        traffic.finish()
        rig.scale(1)
    rig.workers.append(worker)
    rig.scale(2)


def scale_out_and_in(rig, traffic, rng):
    rig.scale(1)
    _catch_mid_batch(rig, traffic, rng)
    rig.add_worker()
    rig.add_worker()
    eventually(lambda: all(" has partitions " in worker.output for worker in rig.workers))
    rig.release()
    rig.scale(3)
    rng.shuffle(rig.workers)
    traffic.proceed()
    rig.scale(1)


def stop_worker(rig, traffic, rng):
    """SIGTERM, as in a rolling upgrade."""
    worker = rig.take_out(_catch_mid_batch(rig, traffic, rng))
    worker.popen.terminate()
    rig.release()
    began = time.monotonic()
    assert worker.popen.wait(PATIENCE) == 0
    rig.timings.setdefault("drain", []).append(time.monotonic() - began)
    traffic.proceed()
    rig.scale(1)


def kill_server(rig, traffic, rng):
    """It has written a request to the log and not answered. An embedded Redis outlives it, and is adopted."""
    traffic.begin()
    rig.arm("api-appended")
    traffic.proceed()
    rig.await_sprung()
    redis = rig.redis.info("server")["run_id"]
    rig.server.kill()
    rig.start_server()
    assert rig.redis.info("server")["run_id"] == redis


def kill_server_and_redis(rig, traffic, rng):
    _catch_mid_batch(rig, traffic, rng)
    redis = rig.redis.info("server")["process_id"]
    rig.server.kill()
    os.kill(redis, signal.SIGKILL)
    traffic.proceed()
    rig.start_server()


def stop_server(rig, traffic, rng):
    traffic.begin()
    traffic.proceed()
    assert rig.server.stop() == 0
    rig.start_server()


def kill_redis(rig, traffic, rng):
    """An embedded server starts its Redis again by itself."""
    _catch_mid_batch(rig, traffic, rng)
    os.kill(rig.redis.info("server")["process_id"], signal.SIGKILL)
    rig.release()
    traffic.proceed()
    if isinstance(rig, KafkaRig):
        eventually(lambda: traffic.refusals and "Redis does not answer" in rig.problems())
        rig.store.restart()


def lose_last_writes(rig, traffic, rng):
    """No record comes afterwards, so the workers have to notice by themselves."""
    rig.store.await_rewrite()
    before = rig.store.written()
    traffic.finish()
    rig.store.primary.kill()
    rig.store.restart(cut_to=round(before + rng.uniform(0.05, 0.6) * (rig.store.written() - before)))


def fail_over(rig, traffic, rng):
    """To a replica that has missed the first half of the round."""
    rig.store.await_replica()
    rig.store.cut_replication()
    traffic.begin()
    traffic.settle()
    assert rig.store.replica.client.dbsize() < rig.redis.dbsize()
    traffic.proceed()
    rig.store.primary.kill()
    rig.store.fail_over()


def exhaust_memory(rig, traffic, rng):
    _catch_mid_batch(rig, traffic, rng, points=("computed", "sent"))
    rig.redis.config_set("maxmemory", 1)
    try:
        rig.release()
        traffic.proceed()
        eventually(lambda: "no progress" in rig.problems())
        assert rig.http.post(f"{rig.url}/v1/recall", json={"subject": "reader", "query": "Ada"}).json()[
            "hits"
        ]
    finally:
        rig.redis.config_set("maxmemory", 0)


def lose_broker(rig, traffic, rng):
    """For longer than a session and a send may last."""
    _catch_mid_batch(rig, traffic, rng)
    with paused(rig.broker):
        rig.release()
        traffic.proceed()
        eventually(lambda: traffic.refusals and "cannot use Kafka" in rig.problems())


def outrun_retention(rig, traffic, rng):
    """The records that are deleted unread have no events in them, so none is there to lose."""
    topic, partition = f"{rig.settings['kafka_prefix']}.events", rng.randrange(PARTITIONS)
    rig.scale(1)
    with paused(worker := rig.workers.pop()):
        # The fetch that is on its way may still bring the first.
        pad(rig.settings, 1)
        time.sleep(1)
        pad(rig.settings, 1)
        delete_records(rig.settings["kafka"], topic, partition)
    traffic.begin()
    _skip_gap(rig, worker, f"events partition {partition} holds", f"events:{partition} was moved")


def replace_topic(rig, traffic, rng):
    """The new one has grown past the checkpoints, with events below them, before a worker looks."""
    topic, client = f"{rig.settings['kafka_prefix']}.events", admin(rig.settings["kafka"])
    rig.scale(1)
    traffic.begin()
    traffic.settle()
    longest = max(checkpoint.offset for checkpoint in read_checkpoints(rig.redis).values())
    with paused(worker := rig.workers.pop()):
        client.delete_topics([topic])[topic].result(PATIENCE)
        eventually(lambda: topic not in client.list_topics(timeout=PATIENCE).topics)
        refused = rig.command("serve", "--port", 0)
        assert (refused.returncode, "the log was replaced" in refused.stderr) == (1, True), refused
        traffic.proceed()
        traffic.await_sent()
        pad(rig.settings, longest + 1)
    _skip_gap(rig, worker, "the log was replaced: the events topic has the id", "events:0 was moved")


def truncate_log(rig, traffic, rng):
    """A power cut takes the last records, which held no events. The next events take their offsets."""
    rig.scale(1)
    traffic.begin()
    traffic.settle()
    segments = {path: path.stat().st_size for path in rig.broker.data.glob("*.events-*/*.log")}
    pad(rig.settings, 1)
    traffic.settle()
    with paused(worker := rig.workers.pop()):
        rig.broker.kill()
        for path, size in segments.items():
            os.truncate(path, size)
        rig.start_broker(rig.broker.settings)
        traffic.proceed()
        traffic.await_sent()
        pad(rig.settings, 1)
    _skip_gap(rig, worker, "the log was truncated: events partition", "events:0 was moved")


def _skip_gap(rig, worker, cause, move):
    assert worker.popen.wait(PATIENCE) == 1
    assert cause in worker.output
    assert "emotrace doctor --skip-gaps" in worker.output
    found = rig.command("doctor")
    assert (found.returncode, cause in found.stdout) == (1, True), found
    skipped = rig.command("doctor", "--skip-gaps")
    assert move in skipped.stdout, skipped
    rig.add_worker()


def raise_mid_batch(rig, traffic, rng):
    rig.arm(f"{rng.choice(['detect', 'remember'])}-raises")
    traffic.begin()
    rig.await_sprung()


def fail_on_one_text(rig, traffic, rng):
    """The text is set aside, all else goes on, and a replay completes the store."""
    rig.arm("embedder-fails")
    traffic.finish()
    held = rig.http.get(f"{rig.url}/v1/memories?subject=agent&session={traffic.name}-poisoned").json()
    assert sorted(memory["kind"] for memory in held["memories"]) == ["episode", "message"]
    rig.release()
    replayed = rig.command("dead-letters", "--replay", "--json")
    assert json.loads(replayed.stdout)["replayed"] == 1, replayed


def stall_embedder(rig, traffic, rng):
    """Alerts and their webhooks go on, and the health check fails."""
    rig.arm("embedder-stalls")
    traffic.begin()
    traffic.proceed()
    eventually(
        lambda: f"{traffic.name}-loop" in [json.loads(body)["session"] for _, body in rig.webhook.calls]
    )
    assert rig.redis.hget(f"emotrace:{{default/agent}}:now:{traffic.name}-loop", "stuck") == b"1"
    eventually(lambda: "remember has lag and no progress" in rig.problems())


def send_twice(rig, traffic, rng):
    traffic.copies = 2


def end_in_a_transaction(rig, traffic, rng):
    """Markers and aborted records take offsets and are never delivered. A round ends when nothing has lag."""
    traffic.finish()
    prefix = rig.settings["kafka_prefix"]
    producer = Producer({"bootstrap.servers": rig.settings["kafka"], "transactional.id": prefix})
    producer.init_transactions(PATIENCE)
    producer.begin_transaction()
    producer.produce(f"{prefix}.events", b"[]", partition=rng.randrange(PARTITIONS))
    producer.commit_transaction(PATIENCE)
    producer.begin_transaction()
    aborted = {
        "id": "aborted",
        "subject": "agent",
        "session": "aborted",
        "kind": "note",
        "text": "Never sent",
    }
    producer.produce(f"{prefix}.events", json.dumps(aborted), partition=rng.randrange(PARTITIONS))
    assert not producer.flush(PATIENCE)
    producer.abort_transaction(PATIENCE)


def _catch_mid_batch(rig, traffic, rng, points=("computed", "sent", "committed")):
    """Begin the traffic, and hold a stage at some point in a batch. Returns its process's id."""
    rig.arm(f"{rng.choice(['detect', 'detect', 'remember', 'learn'])}-{rng.choice(points)}")
    traffic.begin()
    return rig.await_sprung()


def _lose_worker(rig, traffic, rng, kill):
    rig.scale(2)
    kill(rig.take_out(_catch_mid_batch(rig, traffic, rng)))
    began = time.monotonic()
    traffic.proceed()
    rig.scale(1)
    rig.timings.setdefault("takeover", []).append(time.monotonic() - began)


_EITHER = (
    kill_server,
    kill_redis,
    exhaust_memory,
    raise_mid_batch,
    fail_on_one_text,
    stall_embedder,
    send_twice,
)
EMBEDDED = (*_EITHER, kill_server_and_redis, stop_server)
AROUND_WORKERS = (*_EITHER, lose_last_writes, fail_over)
OF_WORKERS = (kill_stage, pause_worker, kill_worker, kill_supervisor, scale_out_and_in, stop_worker)
OF_THE_LOG = (outrun_retention, replace_topic)
# These need a broker that is ours to pause and kill.
OF_THE_BROKER = (lose_broker, truncate_log)
