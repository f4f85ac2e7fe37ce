"""Empirical mode decomposition (Huang et al., 1998), with the rules and defaults of EMD-signal 1.10.0."""

from softgauge_models.emd.batch import split
from softgauge_models.emd.sifting import decompose

__all__ = ["decompose", "split"]
