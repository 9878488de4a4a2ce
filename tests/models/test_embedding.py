from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer

from emotrace.errors import EmotraceError
from emotrace.models.embedder import MINILM_ONNX, ONNX_WEIGHTS
from emotrace.models.hub import model_file
from emotrace.models.loading import embedder_name, load_embedder
from emotrace.models.tokens import MOST_TOKENS, Tokens

AWKWARD = ["", " \n", "😀", "[PAD] [PAD]", "half \ud800 pair", "\x00", "x" * 50_000, "你好，世界" * 300]


def test_paraphrase_is_nearer_than_a_text_with_the_same_small_words(embedder):
    query, paraphrase, other = embedder.embed(
        [
            "When is the puppy going to the vet?",
            "dog's veterinary appointment",
            "When is the tax going to rise?",
        ]
    )
    assert query @ paraphrase > query @ other + 0.1


def test_any_text_gets_a_unit_row(embedder):
    vectors = embedder.embed(AWKWARD)
    assert (vectors.shape, vectors.dtype) == ((len(AWKWARD), embedder.dimensions), np.float32)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert embedder.embed([]).shape == (0, embedder.dimensions)


def test_vector_does_not_depend_on_batch_mates_or_other_threads(embedder, texts):
    with ThreadPoolExecutor(4) as pool:
        alone = np.vstack(list(pool.map(embedder.embed, ([text] for text in texts))))
    assert embedder.embed(texts) == pytest.approx(alone, abs=1e-6)


def test_weights_cannot_saturate_the_16_bit_sums_of_avx2():
    tensors = onnx.load(model_file(MINILM_ONNX, ONNX_WEIGHTS)).graph.initializer
    weights = [
        onnx.numpy_helper.to_array(each) for each in tensors if each.data_type == onnx.TensorProto.INT8
    ]
    assert 2 * 255 * max(np.abs(each.astype(int)).max() for each in weights) < 2**15


def test_remembered_words_give_the_tokenizers_own_ids(texts):
    tokenizer = Tokenizer.from_file(str(model_file(MINILM_ONNX, "tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MOST_TOKENS)
    tokens = Tokens(MINILM_ONNX)
    for text in [*texts, "tab\tand\u00a0space,你好 (Ünï)", "https://example.com/" + "a/b" * 30]:
        assert tokens.ids(text) == tokenizer.encode(text, add_special_tokens=False).ids


def test_damaged_fast_table_is_made_again_and_agrees(fast, texts, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path)
    table = tmp_path / "emotrace" / f"{fast.name}.npy"
    table.parent.mkdir()
    np.save(table, np.ones((100, 384), np.float32))
    table.write_bytes(table.read_bytes()[:5000])

    made = load_embedder("fast")
    assert "80%" in capsys.readouterr().err
    read = load_embedder("fast")
    assert capsys.readouterr().err == ""
    assert list(table.parent.iterdir()) == [table]
    assert np.array_equal(made.embed(texts), read.embed(texts))
    assert (made.embed(texts) * fast.embed(texts)).sum(axis=1).min() > 0.99


@pytest.fixture
def model2vec_folder(tmp_path):
    (tmp_path / "tokenizer.json").write_bytes(model_file(MINILM_ONNX, "tokenizer.json").read_bytes())
    return tmp_path


def test_model2vec_folder_is_read_with_its_mapping_and_weights(model2vec_folder):
    vocabulary = Tokens(MINILM_ONNX).vocabulary()
    mapping, weights = np.zeros(len(vocabulary), np.int64), np.full(len(vocabulary), 3.0)
    mapping[vocabulary["cat"]], weights[vocabulary["cat"]] = 1, 4
    tensors = {"embeddings": np.eye(2, dtype=np.float16), "mapping": mapping, "weights": weights}
    save_file(tensors, model2vec_folder / "model.safetensors")
    embedder = load_embedder(f"fast:{model2vec_folder}")
    assert embedder.embed(["dog cat 😀"])[0] == pytest.approx([0.6, 0.8])


def test_folder_is_known_by_its_weights_and_not_its_place(tmp_path):
    for name, weights in (("first", b"a"), ("moved", b"a"), ("retrained", b"b")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.safetensors").write_bytes(weights)
    first, moved, retrained = (embedder_name(f"st:{tmp_path / n}") for n in ("first", "moved", "retrained"))
    assert first == moved != retrained


def test_transformer_given_as_a_table_is_refused_with_the_way_out(model2vec_folder):
    save_file({"encoder.weight": np.eye(2)}, model2vec_folder / "model.safetensors")
    with pytest.raises(EmotraceError, match="write --embedder st:"):
        load_embedder(f"fast:{model2vec_folder}")
