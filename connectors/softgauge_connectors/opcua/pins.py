"""What each `ns=INDEX` id meant when first used, since a server may renumber its namespaces."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from softgauge_connectors.errors import InputError
from softgauge_connectors.opcua.certificates import write_private
from softgauge_connectors.opcua.node_id import OWN_NAMESPACE, parse_node


class Pins:
    """One server's part of a file that maps each URL, and then each id, to a namespace URI."""

    def __init__(self, path: Path, url: str) -> None:
        self._path, self._url = path, url
        self._uris = self._load().get(url, {})

    def uri(self, text: str, namespaces: Sequence[str]) -> str | int:
        """Give the URI of an id's namespace, or its index if the server has never had that many."""
        namespace = parse_node(text).namespace
        if namespace != OWN_NAMESPACE:
            namespace = self._uris.get(text, namespace)
        return (
            namespaces[namespace] if isinstance(namespace, int) and namespace < len(namespaces) else namespace
        )

    def fix(self, texts: Iterable[str], namespaces: Sequence[str]) -> None:
        loose = (text for text in texts if text.startswith("ns=") and text not in self._uris)
        if new := {text: uri for text in loose if isinstance(uri := self.uri(text, namespaces), str)}:
            self._uris |= new
            with suppress(OSError):  # a full disk must not stop the readings
                write_private(
                    self._path, json.dumps(self._load() | {self._url: self._uris}, indent=2).encode()
                )

    def _load(self) -> dict[str, dict[str, str]]:
        try:
            return dict(json.loads(self._path.read_bytes()))
        except FileNotFoundError:
            return {}
        except (ValueError, TypeError):
            raise InputError(f"{self._path} is damaged; delete it, and run `softgauge check`") from None
