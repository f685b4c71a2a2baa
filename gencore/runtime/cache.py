"""The disk cache: one checksummed file per entry. Anything that goes wrong with it is a miss."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import platformdirs

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def directory() -> Path:
    """Where the entries are. It need not exist."""
    return Path(os.environ.get("GENCORE_CACHE_DIR") or platformdirs.user_cache_dir("gencore"))


def fetch(kind: str, key: Sequence[str], make: Callable[[], bytes]) -> bytes:
    """The bytes stored under `key`, or else those of `make()`, which are then stored.

    `key` holds everything that the bytes depend on. `kind` is the entry's file extension.
    """
    name = hashlib.sha256(ascii(tuple(key)).encode()).hexdigest()
    path = directory() / f"{name}.{kind}"
    with contextlib.suppress(OSError):
        entry = path.read_bytes()
        payload = entry[:-_CHECKSUM_BYTES]
        if entry[-_CHECKSUM_BYTES:] == _checksum(path, payload):
            return payload
    payload = make()
    with contextlib.suppress(OSError):
        publish(path, payload + _checksum(path, payload))
    return payload


def publish(path: Path, content: bytes) -> None:
    """Replaces a file in one step, so that a reader sees all of the old or all of the new."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as drafts:
        draft = Path(drafts, path.name)
        draft.write_bytes(content)
        draft.replace(path)


def _checksum(path: Path, payload: bytes) -> bytes:
    # The name is part of it, so an intact entry under another entry's name is a miss too.
    return hashlib.sha256(path.name.encode() + payload).digest()
