"""A log that says each failure once, however often it is retried, and says when it is over."""

import logging
from collections.abc import Hashable, Mapping

_log = logging.getLogger(__name__)
_MOST_NAMED = 5


class FaultLog:
    """What is wrong now with the parts of one link, such as its server and its tags."""

    def __init__(self, link: str) -> None:
        self._link = link
        self._kinds: dict[str, Hashable] = {}
        self.current: dict[str, str] = {}
        """What was last said of each part that is failing."""

    def failed(self, part: str, message: str, kind: Hashable = None) -> None:
        """Log a failure, unless the part's last one was of the same kind. The message is the default kind."""
        if self._kinds.get(part) != (kind or message):
            self._kinds[part], self.current[part] = kind or message, message
            _log.warning("%s: %s: %s", self._link, part, message)

    def update(self, faults: Mapping[str, str | None]) -> None:
        """Take what is wrong with each part, None if nothing is. Parts that change alike share one line."""
        changed: dict[str | None, list[str]] = {}
        for part, message in faults.items():
            if self.current.get(part) != message:
                changed.setdefault(message, []).append(part)
        for message, parts in changed.items():
            for part in parts:
                if message:
                    self._kinds[part] = self.current[part] = message
                else:
                    del self._kinds[part], self.current[part]
            more = f" and {len(parts) - _MOST_NAMED} more" if parts[_MOST_NAMED:] else ""
            level, names = logging.WARNING if message else logging.INFO, ", ".join(parts[:_MOST_NAMED]) + more
            _log.log(level, "%s: %s: %s", self._link, names, message or "in order again")

    def cleared(self, part: str, message: str = "works again") -> None:
        """Log that a part works, if it was failing."""
        if part in self.current:
            self.up(part, message)

    def up(self, part: str, message: str) -> None:
        """Log that a part works, whether or not it was failing."""
        self._kinds.pop(part, None)
        self.current.pop(part, None)
        _log.info("%s: %s: %s", self._link, part, message)
