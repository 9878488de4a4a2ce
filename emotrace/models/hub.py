"""Finding a model's files: in a folder, in the Hugging Face cache, or by download."""

import hashlib
import re
import sys
from pathlib import Path

from emotrace.errors import EmotraceError

# Stored vectors and fitted weights depend on these very files.
REVISIONS = {
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "intfloat/e5-small-v2": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}

_HUB_NAME = re.compile(r"(\w+([.-]\w+)*/)?\w+([.-]\w+)*", re.ASCII)


def folder_of(source: str) -> Path | None:
    """The folder that `source` names, or None if it is the name of a model on Hugging Face."""
    folder = Path(source).expanduser()
    if folder.is_dir():
        return folder
    if not _HUB_NAME.fullmatch(source):
        raise EmotraceError(f"--embedder: {source} is not a folder; give a model's folder, or OWNER/NAME")
    return None


def model_file(source: str, name: str) -> Path:
    """The file `name` of a model. The network is used only if there is no copy on this machine."""
    if folder := folder_of(source):
        if not (folder / name).is_file():
            raise EmotraceError(f"--embedder: {folder} has no {name}; copy the model's whole folder")
        return folder / name

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(source, name, revision=REVISIONS.get(source)), str):
        return Path(cached)
    print(f"Downloading {name} of {source}, once.", file=sys.stderr)
    try:
        return Path(hf_hub_download(source, name, revision=REVISIONS.get(source)))
    except Exception as error:
        raise download_error(source, error) from error


def download_error(source: str, error: Exception) -> EmotraceError:
    return EmotraceError(
        f"cannot download the model {source} from Hugging Face ({first_line(error)}). Check its name, the "
        f"network, HF_ENDPOINT and HF_HUB_OFFLINE; or run `hf download {source}` on a machine that has "
        "access, copy its ~/.cache/huggingface here, and set HF_HOME to the copy; or name a folder that "
        "holds the model, as in --embedder minilm:FOLDER"
    )


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def identity(source: str) -> str:
    """A model's name; for a folder, a digest of its weights, which survives a move but not a retraining."""
    folder = folder_of(source)
    if folder is None:
        return source
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.suffix in (".safetensors", ".bin"):
            with path.open("rb") as weights:
                digest.update(hashlib.file_digest(weights, "sha256").digest())
    return f"folder-{digest.hexdigest()[:16]}"
