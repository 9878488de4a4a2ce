import threading
import time

import numpy as np
import pytest

from emotrace.models import tone


def test_it_agrees_with_the_reference_implementation():
    transformers = pytest.importorskip("transformers")
    texts = ["It's fine.", "She walked right past me at the market, after fifteen years!"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(tone.SOURCE)
    model = transformers.AutoModel.from_pretrained(tone.SOURCE)
    for text, found in zip(texts, tone.ToneEncoder().encode(texts), strict=True):
        layers = model(**tokenizer(f"query: {text}", return_tensors="pt"), output_hidden_states=True)
        expected = np.hstack([layers.hidden_states[n][0].mean(0).detach().numpy() for n in (5, 6)])
        np.testing.assert_allclose(found, expected, atol=5e-3)


def test_a_missing_model_is_reported_once_and_tried_again_later(tmp_path, caplog, monkeypatch):
    model = tone.OnFirstUse(str(tmp_path))
    assert (model.get(), model.get()) == (None, None)
    assert len(caplog.records) == 1
    assert str(tmp_path) in caplog.text

    tried = threading.Event()
    monkeypatch.setattr(tone, "_RETRY_SECONDS", 0)
    monkeypatch.setattr(tone, "ToneEncoder", lambda source: tried.set())
    model.get()
    assert tried.wait(5)


def test_a_slow_download_is_not_waited_out_and_is_used_once_it_ends(monkeypatch):
    arrived = threading.Event()
    monkeypatch.setattr(tone, "_WAIT_SECONDS", 0.01)
    monkeypatch.setattr(tone, "ToneEncoder", lambda source: arrived.wait(5) and "encoder")
    model = tone.OnFirstUse()
    assert (model.get(), model.get()) == (None, None)
    arrived.set()
    deadline = time.monotonic() + 5
    while model.get() is None and time.monotonic() < deadline:
        time.sleep(0.01)
    assert model.get() == "encoder"
