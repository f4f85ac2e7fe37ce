"""Which members there are: the built-in ones, and those that installed packages add."""

from collections.abc import Callable
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING

from softgauge_models.errors import DataError

if TYPE_CHECKING:  # the config imports this module, and must load no SciPy
    from softgauge_models.members.protocol import Member

GROUP = "softgauge.members"

MemberFactory = Callable[[int, int], "Member"]
"""Makes a member that has learned nothing, from the horizon in steps and the number of inputs."""


def built_in(horizon: int, inputs: int) -> dict[str, "Member"]:
    """Give the members that every sensor has, in the order in which they learn."""
    from softgauge_models.members.linear import RIDGES, Linear
    from softgauge_models.members.rescaled import Rescaled
    from softgauge_models.members.simple import LastValue, SmoothedLevel
    from softgauge_models.members.trees import Trees

    linear = {name: Linear(horizon, inputs, ridge) for name, ridge in RIDGES.items()}
    rescaled = Rescaled(horizon, inputs, linear["linear-slow"])
    simple: dict[str, Member] = {"last-value": LastValue(), "smoother": SmoothedLevel()}
    return {**simple, **linear, "linear-rescaled": rescaled, "trees": Trees(horizon, inputs)}


@cache
def installed() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=GROUP)}


def load(name: str) -> MemberFactory:
    """Import an installed package's member."""
    if name not in installed():
        raise DataError(f"no installed package has a member {name!r}; install it on the workers too")
    factory: MemberFactory = installed()[name].load()
    return factory
