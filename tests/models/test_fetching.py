import os
import shutil
import socket
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from emotrace.errors import EmotraceError
from emotrace.models.embedder import MINILM_ONNX, ONNX_WEIGHTS
from emotrace.models.hub import REVISIONS, model_file
from emotrace.models.loading import embedder_name, load_embedder

LOAD = "from emotrace.models.loading import load_embedder; load_embedder('minilm')"


def python(code, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "HF_HUB_OFFLINE"}
    environment |= {name: str(value) for name, value in variables.items()}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


@pytest.fixture
def folder(tmp_path):
    """A copy of the model, where a hub that serves `tmp_path` would have it."""
    copy = tmp_path / MINILM_ONNX / "resolve" / REVISIONS[MINILM_ONNX]
    (copy / "onnx").mkdir(parents=True)
    for name in ("tokenizer.json", ONNX_WEIGHTS):
        shutil.copy(model_file(MINILM_ONNX, name), copy / name)
    return copy


@pytest.fixture
def hub(tmp_path, folder):
    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            return self.send_error(self.server.errors.pop()) if self.server.errors else super().send_head()

        def end_headers(self):
            self.server.requests.append(self.path)
            self.send_header("X-Repo-Commit", REVISIONS[MINILM_ONNX])
            self.send_header("ETag", f'"{self.path.rpartition("/")[2]}"')
            super().end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        server.requests, server.errors = [], []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_model_is_downloaded_once_and_then_needs_no_network(hub, tmp_path):
    variables = {"HF_HUB_CACHE": tmp_path / "cache", "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
    first = python(LOAD, **variables)
    assert (first.returncode, first.stdout) == (0, "")
    assert f"Downloading {ONNX_WEIGHTS}" in first.stderr
    hub.requests.clear()
    second = python(LOAD, **variables)
    assert (second.returncode, second.stderr, hub.requests) == (0, "", [])


def test_a_busy_hub_is_asked_again(hub, tmp_path):
    hub.errors += [429, 429]
    done = python(LOAD, HF_HUB_CACHE=tmp_path / "cache", HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}")
    assert (done.returncode, hub.errors) == (0, []), done.stderr


def test_unreachable_hub_gives_the_way_out(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        failed = python(
            LOAD, HF_HUB_CACHE=tmp_path, HF_ENDPOINT=f"http://127.0.0.1:{closed.getsockname()[1]}"
        )
    message = failed.stderr.splitlines()[-1]
    assert f"EmotraceError: cannot download the model {MINILM_ONNX}" in message
    assert "minilm:FOLDER" in message


def test_folder_gives_the_same_vectors_under_the_same_name(embedder, folder, texts):
    back_end = "fast" if embedder.name == embedder_name("fast") else "minilm"
    copy = load_embedder(f"{back_end}:{folder}")
    assert copy.name == embedder.name
    assert np.array_equal(copy.embed(texts), embedder.embed(texts))


@pytest.mark.parametrize("name", ["tokenizer.json", ONNX_WEIGHTS])
def test_damaged_or_missing_file_is_named(folder, name):
    os.truncate(folder / name, 1000)
    with pytest.raises(EmotraceError, match=f"{name} is no.*fetch it again"):
        load_embedder(f"minilm:{folder}")
    (folder / name).unlink()
    with pytest.raises(EmotraceError, match=f"has no {name}"):
        load_embedder(f"minilm:{folder}")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("bert", "write minilm, fast"),
        ("", "write minilm"),
        ("st:./absent", "not a folder"),
        ("fast:a/b/c", "not a folder"),
    ],
)
def test_bad_setting_is_refused(spec, message):
    with pytest.raises(EmotraceError, match=message):
        load_embedder(spec)


def test_absent_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(EmotraceError, match=r"pip install 'emotrace\[sentence-transformers\]'"):
        load_embedder("st")


def test_naming_an_embedder_imports_no_model_library():
    code = "import sys, emotrace.models.affect, emotrace.models.loading as e; e.embedder_name('fast'); "
    loaded = set(python(code + "print(*sys.modules)").stdout.split())
    assert "numpy" in loaded
    assert not loaded & {"huggingface_hub", "onnx", "onnxruntime", "tokenizers", "torch"}
