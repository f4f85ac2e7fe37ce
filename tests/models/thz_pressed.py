"""Simulated pellets, taken as far as what the gangue models read."""

from functools import cache

import numpy as np

from softgauge_connectors.spectrometer import Scan
from softgauge_models.thz.constants import Slab
from softgauge_models.thz.echo import at_echo_thickness
from softgauge_models.thz.features import Scans
from softgauge_models.thz.pellets import Pellets
from softgauge_models.thz.simulation import CONTENTS, TIME, simulate


@cache
def pressed(seed=1, pellets=4, scans=2, contents=CONTENTS, thickness_error=1.0, laboratory=simulate):
    made = list(laboratory(contents, pellets, scans, seed))
    slabs = [
        Slab(Scan("s", TIME, field), reference, each.thickness_mm * thickness_error)
        for each in made
        for reference in [Scan("r", TIME, each.reference)]
        for field in each.scans
    ]
    return Pellets(
        **vars(Scans.of(at_echo_thickness(slabs)[0])),
        gangue=np.repeat([each.gangue for each in made], scans).astype(float),
        pellet=np.repeat(np.arange(len(made)), scans),
    )


def estimates(calibration, pellets):
    """Measure each pellet from all its scans."""
    return [calibration.estimate(pellets[pellets.pellet == name]) for name in np.unique(pellets.pellet)]
