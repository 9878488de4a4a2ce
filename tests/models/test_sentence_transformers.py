import random

import numpy as np
import pytest

from emotrace.errors import EmotraceError
from emotrace.models.embedder import MINILM_TORCH
from emotrace.models.loading import load_embedder
from emotrace.models.prefixes import with_prefixes
from emotrace.schemas.stored.affect import Imprint
from emotrace.schemas.stored.memories import Memory


def test_the_two_back_ends_agree_and_share_a_name(minilm, texts):
    pytest.importorskip("sentence_transformers")
    reference = load_embedder("st")
    assert (reference.name, reference.dimensions, reference.reads_prefixes) == (minilm.name, 384, False)
    texts = [*texts, "half \ud800 pair"]
    cosines = (reference.embed(texts) * minilm.embed(texts)).sum(axis=1)
    assert np.median(cosines) > 0.99
    # A text of one word has the fewest tokens to average the rounding over.
    assert cosines.min() > 0.95


def test_folder_that_holds_no_model_is_refused(tmp_path):
    pytest.importorskip("sentence_transformers")
    with pytest.raises(EmotraceError, match="does not load as a sentence-transformers model"):
        load_embedder(f"st:{tmp_path}")


def test_fine_tuned_encoder_loads_and_reads_its_prefixes(minilm, tmp_path):
    library = pytest.importorskip("sentence_transformers")
    from scripts.finetune_encoder import BATCH, Example, add_prefix_tokens, train

    model = library.SentenceTransformer(MINILM_TORCH)
    add_prefix_tokens(model)
    data = [Example(f"Day {n}.", ("proud", "afraid")[n % 2], 0.5, "setup", "calm") for n in range(BATCH)]
    train(model, data, steps=2, draw=random.Random(0))
    model.save(str(tmp_path), create_model_card=False)

    tuned = load_embedder(f"st:{tmp_path}")
    assert tuned.reads_prefixes
    assert tuned.name != minilm.name
    memories = [Memory("m", "note", "e", "s", "The exam.", 0, emotion=each) for each in ("pride", "fear")]
    queries = tuned.embed(["when I felt proud", "when I felt afraid"])
    scores = queries @ tuned.embed([with_prefixes(memory, memory.text) for memory in memories]).T
    assert np.array_equal(scores.argmax(axis=1), [0, 1])


def test_prefixes_are_the_published_ones_and_leave_out_what_is_unknown():
    known = Memory("m", "note", "e", "s", "", 0, emotion="Happiness", importance=0.8, narrative="climax")
    known.imprint = Imprint(emotion_before="anxious")
    assert with_prefixes(known, "We won.") == "[EMO:happy] [IMP:8] [ARC:climax] [FROM:anxious] We won."
    assert with_prefixes(Memory("m", "note", "e", "s", "", 0, emotion="] hungry"), "We won.") == "We won."
