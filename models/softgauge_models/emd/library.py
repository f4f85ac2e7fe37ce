"""EMD-signal's decomposers, in the layout that `decompose` gives."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from softgauge_models.arrays import Floats
from softgauge_models.emd.sifting import checked

Method = Literal["emd", "eemd", "ceemdan"]


def library_modes(signal: ArrayLike, method: Method = "emd", seed: int = 0) -> Floats:
    """Give the modes, fastest first, with the residue always last. The rows sum to the signal.

    EEMD and CEEMDAN average 100 decompositions, each with added noise that `seed` fixes.
    """
    import PyEMD

    values = checked(signal)
    # A flat signal has no modes; CEEMDAN would divide by its zero spread.
    if len(values) < 3 or np.ptp(values) == 0:
        return values[None]
    with np.errstate(divide="ignore", invalid="ignore"):
        if method == "emd":
            plain = PyEMD.EMD()
            plain(values)
            modes = plain.get_imfs_and_residue()[0]
        else:
            noisy = (
                PyEMD.EEMD(parallel=False, separate_trends=True)
                if method == "eemd"
                else PyEMD.CEEMDAN(parallel=False)
            )
            noisy.noise_seed(seed)
            modes = noisy(values)[:-1]
    return np.vstack([modes, values - modes.sum(axis=0)])
