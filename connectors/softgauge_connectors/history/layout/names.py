"""Matches the names in files with each other, and with those that were asked for."""

from collections import Counter
from collections.abc import Collection

from softgauge_connectors.history.files.table import refuse_past
from softgauge_connectors.history.patterns import fold

_MAX_TAGS = 20_000


class Names:
    """Letter case and stray spaces count only where they are all that tells two columns apart."""

    def __init__(self, wanted: Collection[str] | None) -> None:
        self._open, self._wanted = wanted is None, {fold(name) for name in wanted or ()}
        self._known: dict[str, list[str]] = {}
        for name in wanted or ():
            self._known.setdefault(fold(name), []).append(name)
        self.unwanted: dict[str, None] = {}

    def asked_for(self, name: str) -> bool:
        return fold(name) in self._wanted

    def of_columns(self, names: list[str]) -> list[str | None]:
        alike = Counter(map(fold, set(names)))
        return [self.match(name, exact=alike[fold(name)] > 1) for name in names]

    def match(self, name: str, exact: bool = False) -> str | None:
        known = self._known.setdefault(fold(name), [])
        refuse_past(_MAX_TAGS, len(self._known), "tags", "the files")
        if name in known:
            return name
        if len(known) == 1 and not exact:
            return known[0]
        if self._open:
            known.append(name)
            return name
        self.unwanted[name] = None
        return None
