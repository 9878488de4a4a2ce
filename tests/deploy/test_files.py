"""What can be checked of the deployment without Docker, Kubernetes or Grafana."""

import json
import math
import shutil
import subprocess
from pathlib import Path

import httpx
import kubernetes_validate
import pytest
import yaml

from emotrace.settings import Settings
from tests.support.processes import Process, eventually, free_port
from tests.support.runs import GOAL, rescued_run, stuck_run
from tests.support.tenants import Tenant

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
VARIABLES = {f"EMOTRACE_{name.upper()}" for name in Settings.__struct_fields__}


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH; .ci/run installs it")


def run(name, *arguments):
    done = subprocess.run([program(name), *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_compose_is_valid_with_health_checks_no_root_and_ports_on_loopback():
    services = json.loads(run("docker-compose", "config", "--format", "json"))["services"]
    assert set(services) == {"kafka", "redis", "first-key", "api", "worker", "prometheus", "grafana"}
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {
        "127.0.0.1"
    }
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["first-key"]
    assert all(
        service.get("user", "root") != "root" for service in services.values() if "build" not in service
    )
    assert "\nUSER 10001\n" in (DEPLOY / "Dockerfile").read_text()
    assert set(services["worker"]["environment"]) <= VARIABLES
    tags = [service["image"] for service in services.values() if {"build", "image"} <= service.keys()]
    assert len(tags) == len(set(tags)), "Compose refuses to build one tag for several services"


@pytest.mark.parametrize("name", ["api.yaml", "worker.yaml"])
def test_kubernetes_schemas_accept_the_manifests_and_no_unknown_field(name):
    version = kubernetes_validate.utils.latest_version()
    for manifest in yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text()):
        kubernetes_validate.validate(manifest, version, strict=True)
        manifest["spec"]["replica"] = 1
        with pytest.raises(kubernetes_validate.ValidationError):
            kubernetes_validate.validate(manifest, version, strict=True)


def test_kubernetes_selectors_and_ports_agree():
    folder = DEPLOY / "kubernetes"
    names = yaml.safe_load((folder / "kustomization.yaml").read_text())["resources"]
    api, service, worker = (
        each for name in names for each in yaml.safe_load_all((folder / name).read_text())
    )
    for deployment in (api, worker):
        assert (
            deployment["spec"]["selector"]["matchLabels"]
            == deployment["spec"]["template"]["metadata"]["labels"]
        )
    assert service["spec"]["selector"] == api["spec"]["selector"]["matchLabels"]
    assert api["spec"]["template"]["spec"]["containers"][0]["ports"][0]["containerPort"] == Settings().port


def test_the_alert_rules_fire_when_they_should():
    assert "SUCCESS" in run("promtool", "check", "config", "deploy/prometheus/prometheus.yml")
    assert "SUCCESS" in run("promtool", "test", "rules", "deploy/prometheus/rules.test.yml")


@pytest.mark.xdist_group("kafka")
def test_every_dashboard_query_has_data_from_a_live_pipeline(kafka, tmp_path):
    targets = [process.url.removeprefix("http://") for process in (kafka, *kafka.workers)]
    scrape = {"job_name": "emotrace", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump({"scrape_configs": [scrape]}))
    address = f"127.0.0.1:{free_port()}"
    options = [f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data"]
    dashboards = [json.loads(path.read_text()) for path in (DEPLOY / "grafana" / "dashboards").iterdir()]
    waiting = {
        t["expr"] for dashboard in dashboards for panel in dashboard["panels"] for t in panel["targets"]
    }
    assert (len(dashboards), len(waiting) > 25) == (2, True)

    def has_data(query):
        query = query.replace("$__rate_interval", "2m").replace("$__range", "2m")
        found = httpx.get(f"http://{address}/api/v1/query", params={"query": query})
        return any(math.isfinite(float(series["value"][1])) for series in found.json()["data"]["result"])

    def work_and_look():
        with Tenant(kafka) as tenant:
            paid = [event | {"tokens": 100, "cost": 0.01} for event in stuck_run()]
            tenant.send(rescued_run() + paid, wait=True)
            tenant.feedback([tenant.recall("agent", GOAL) for _ in range(2)][-1]["recall_id"], [], wait=True)
        waiting.difference_update([query for query in waiting if has_data(query)])
        return not waiting

    with Process([program("prometheus"), *options, f"--web.listen-address={address}"]) as prometheus:
        prometheus.await_output("ready to receive")
        try:
            eventually(work_and_look, pause=2)
        finally:
            assert waiting == set()
