"""The folder that `gencore generate` writes to."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from gencore.cli.manifest import Entry
from gencore.core.errors import InvalidProblemError

MANIFEST = "manifest.json"
_FORMAT = {"generator": "gencore", "version": 1}
_SECTIONS = ("instances", "kernels", "files")


class Folder:
    """Adds to what earlier runs generated. It replaces only their files, and only if unedited."""

    def __init__(self, path: Path, arch: str) -> None:
        self._path = path
        nearest = next(folder for folder in (path, *path.parents) if os.path.lexists(folder))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise InvalidProblemError(
                f"{nearest} is not a folder that you may write to. Choose another with -o."
            )
        self.manifest: Entry = {**_FORMAT, "arch": arch, **{name: {} for name in _SECTIONS}}
        if os.path.lexists(path / MANIFEST):
            self.manifest = self._earlier_manifest(arch)

    def holds(self, name: str, content: bytes) -> bool:
        """Whether an earlier run wrote this very file."""
        return bool(self.manifest["files"].get(name) == _digest(content))

    def require_ours(self, names: Iterable[str]) -> None:
        """Refuses names that a file of the user's has."""
        for name in names:
            file = self._path / name
            if os.path.lexists(file) and not (
                file.is_file() and self.holds(name, file.read_bytes())
            ):
                raise InvalidProblemError(
                    f"{file} was edited, or is not gencore's, and will not be overwritten. "
                    "Move it away, or choose another folder with -o."
                )

    def write(self, files: Mapping[str, bytes | None]) -> None:
        """Writes the files and the manifest beside the folder's own, then moves them in.

        None removes a file.
        """
        self.require_ours(files)
        contents = {name: content for name, content in files.items() if content is not None}
        digests = self.manifest["files"] | {name: _digest(c) for name, c in contents.items()}
        removed = files.keys() - contents.keys()
        self.manifest["files"] = {name: digests[name] for name in digests if name not in removed}
        contents[MANIFEST] = json.dumps(self.manifest, indent=1).encode() + b"\n"
        self._path.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._path, prefix=".") as drafts:
            for name, content in contents.items():
                Path(drafts, name).write_bytes(content)
            for name in contents:
                Path(drafts, name).replace(self._path / name)
        for name in removed:
            (self._path / name).unlink(missing_ok=True)

    def _earlier_manifest(self, arch: str) -> Entry:
        file = self._path / MANIFEST
        try:
            manifest = json.loads(file.read_bytes())
        except ValueError:
            manifest = None
        if not (
            isinstance(manifest, dict)
            and all(manifest.get(key) == value for key, value in _FORMAT.items())
            and all(isinstance(manifest.get(name), dict) for name in _SECTIONS)
        ):
            raise InvalidProblemError(
                f"{file} is not a manifest of this version of gencore, and will not be "
                "overwritten. Choose another folder with -o."
            )
        if manifest.get("arch") != arch:
            raise InvalidProblemError(
                f"{self._path} holds kernels for {manifest.get('arch')}, not {arch}. "
                "Give each architecture its own folder with -o."
            )
        return manifest


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
