"""Print the oldest release of each library that pyproject.toml allows, for `make test-oldest`."""

import tomllib

from packaging.requirements import Requirement

from tests.support import ROOT


def oldest():
    """torch has no range, and so stays as it is installed."""
    for text in tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]:
        needed = Requirement(text)
        for bound in needed.specifier:
            if bound.operator == ">=" and (not needed.marker or needed.marker.evaluate()):
                yield f"{needed.name}=={bound.version}"


if __name__ == "__main__":
    print("\n".join(oldest()))
