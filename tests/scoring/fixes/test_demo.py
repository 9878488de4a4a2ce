import json
import os
import subprocess
import sys


def test_the_second_agent_escapes_by_its_advice_and_nothing_is_left_behind(tmp_path):
    settings = {"TMPDIR": str(tmp_path), "EMOTRACE_REDIS": f"unix://{tmp_path}/the-users-own.sock"}
    done = subprocess.run(
        [sys.executable, "-m", "emotrace", "demo", "--json"],
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)

    states = [step["state"] for step in seen["first"]["steps"]]
    assert states.index("confident") < states.index("frustrated") < states.index("breakthrough")
    assert [alert["kind"] for alert in seen["first"]["alerts"]].count("stuck") == 1

    assert seen["second"]["lookup"].startswith("LangChain")
    assert seen["first"]["steps"][-1]["input"] in seen["second"]["advice"]
    assert seen["second"]["steps"][-1]["output"] == f"[({4_325 + 19_900},)]"
    assert (seen["second"]["outcome"], seen["unadvised"]["outcome"]) == ("success", "failure")

    assert "cents" in seen["recall"]["hits"][0]["text"]
    assert seen["recall"]["cached"] == [False, True]
    assert seen["feedback"]["before"] != seen["feedback"]["after"]
    assert not list(tmp_path.glob("emotrace-demo-*"))
