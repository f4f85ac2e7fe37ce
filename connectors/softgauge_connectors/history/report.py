"""The account of what was bad or skipped, so that nothing is dropped in silence."""


class ImportReport:
    def __init__(self) -> None:
        self.remarks: list[str] = []
        self.counts: dict[str, tuple[int, str]] = {}
        """How often each thing happened, and its first case."""

    def add(self, what: str, count: int, first: str) -> None:
        if count:
            before, first = self.counts.get(what, (0, first))
            self.counts[what] = (before + count, first)

    def lines(self) -> list[str]:
        counts = sorted(self.counts.items())
        return self.remarks + [f"{what}: {count:,} (first: {first})" for what, (count, first) in counts]


def quote(cell: str) -> str:
    """Show a cell in a message: short, on one line, with control characters escaped."""
    return repr(cell if len(cell) <= 60 else cell[:57] + "...")
