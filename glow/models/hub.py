"""Whether an embedder can be downloaded, and what to say when it cannot be had."""

from pathlib import Path

from glow.errors import ModelError


def downloadable(name: str) -> bool:
    """False for a folder, and without network. It asks once, where the Hub's client would retry every file."""
    if Path(name).is_dir():
        return False
    from huggingface_hub import constants, get_session, hf_hub_url

    try:
        # Any answer will do, since a model need not have this file.
        get_session().head(hf_hub_url(name, "modules.json"), timeout=constants.HF_HUB_ETAG_TIMEOUT)
    except Exception:  # noqa: BLE001 - its HTTP library, and so its errors, differ from release to release
        return False
    return True


def unavailable(name: str, error: Exception, file: str = "") -> ModelError:
    if Path(name).is_dir():
        return ModelError(f"Cannot load the embedder from the folder {name}: {' '.join(str(error).split())}")
    if name.startswith(("/", ".", "~")):
        return ModelError(f"Cannot load the embedder: there is no folder {name}. Give `embedder.name` its full path.")
    return ModelError(
        f"Cannot get the embedder {name}{file and f' (its {file})'} from the Hugging Face Hub: check the name and the "
        "network. Without network, download it elsewhere, and set `embedder.name` in glow.toml, or "
        "GLOW_EMBEDDER__NAME, to its folder."
    )
