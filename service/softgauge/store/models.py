"""A sensor's files: one for each kept network, and a checkpoint of all else that it has learned."""

import hashlib
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any, Self

import safetensors.numpy
from safetensors import SafetensorError, safe_open

from softgauge.store.migrations import FORMAT, upgrade_checkpoint
from softgauge_connectors.files import write_whole
from softgauge_models.errors import DataError
from softgauge_models.state import State

CHECKPOINT = "checkpoint.safetensors"


class ModelFiles:
    """Each file appears whole or not at all. The checkpoint names the networks, so it is written last."""

    def __init__(self, state_dir: Path, sensor: str) -> None:
        self.folder = state_dir / "sensors" / sensor

    @classmethod
    def at(cls, folder: Path) -> Self:
        files = cls.__new__(cls)
        files.folder = folder
        return files

    def network(self, version: int) -> Path:
        return self.folder / f"network-{version}.safetensors"

    def versions(self) -> list[int]:
        names = (path.stem.removeprefix("network-") for path in self.folder.glob("network-*.safetensors"))
        return sorted(int(name) for name in names if name.isdecimal())

    def save(
        self, networks: dict[int, bytes], state: State, metadata: dict[str, Any], kept: Collection[int]
    ) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        for version, network in networks.items():
            write_whole(self.network(version), network)
        spelled = json.dumps(metadata)
        about = {"format": str(FORMAT), "facts": spelled, "digest": _digest(state, spelled)}
        write_whole(self.folder / CHECKPOINT, safetensors.numpy.save(state, about))
        for version in set(self.versions()) - set(kept):
            self.network(version).unlink()
        for draft in self.folder.glob("partial*"):  # left by a process that was killed
            draft.unlink()

    def metadata(self) -> dict[str, Any]:
        """Glance at the checkpoint's metadata. It is empty if there is none that can be read."""
        try:
            with safe_open(self.folder / CHECKPOINT, "numpy") as file:
                return dict(json.loads(file.metadata()["facts"]))
        except (OSError, SafetensorError, KeyError, TypeError, ValueError):
            return {}

    def pinned(self) -> int:
        """Give the version that is pinned, or 0."""
        versions = self.metadata().get("versions", {})
        return int(versions["serving"]) if versions.get("pinned") else 0

    def load(self) -> tuple[State, dict[str, Any]] | None:
        path = self.folder / CHECKPOINT
        if not path.exists():
            return None
        try:
            with safe_open(path, "numpy") as file:
                about = file.metadata()
                state = {name: file.get_tensor(name) for name in file.offset_keys()}
            if about["digest"] == _digest(state, about["facts"]):
                metadata = json.loads(about["facts"])
                return upgrade_checkpoint(int(about["format"]), state, metadata), metadata
        except (SafetensorError, KeyError, TypeError):
            pass
        raise DataError(f"{path} is damaged")


def _digest(state: State, metadata: str) -> str:
    digest = hashlib.sha256(metadata.encode())
    for name in sorted(state):
        digest.update(name.encode() + state[name].tobytes())
    return digest.hexdigest()
