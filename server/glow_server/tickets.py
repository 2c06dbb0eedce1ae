"""A `recall_id` says by itself what was served, so that any replica can take feedback on it."""

import hashlib
import secrets

from starlette.exceptions import HTTPException

from glow import Recall


def recall_id(recall: Recall, episode: str | None) -> str:
    """The same for all of an episode's recalls that got one prior, so that its outcome counts once."""
    unique = secrets.token_hex(10) if episode is None else _hash(episode, 10)
    body = f"{recall.version_hash}.{recall.family or ''}.{unique}"
    return f"{body}.{_hash(body, 3)}"


def family_of(recall_id: str) -> str:
    """Empty for a fallback. The checksum catches an id that was cut or made up; tokens are what keep strangers out."""
    body, _, check = recall_id.rpartition(".")
    if check != _hash(body, 3) or body.count(".") != 2:
        raise HTTPException(404, "No server gave that `recall_id`.")
    return body.split(".")[1]


def _hash(text: str, size: int) -> str:
    return hashlib.blake2b(text.encode(), digest_size=size).hexdigest()
