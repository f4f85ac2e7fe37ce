"""The protocols by which the papers' scores see the future. They give no member, so none can be served."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import convolve1d

from softgauge_models.arrays import Floats
from softgauge_models.emd import decompose
from softgauge_models.networks.fitting import Optimisation, fit
from softgauge_models.networks.layers import LstmHead, initialise
from softgauge_models.networks.modes import DROPPED
from softgauge_models.networks.samples import Samples
from softgauge_models.networks.settings import Design, Reconstruction

Paths = dict[Reconstruction, Floats]


def reconstruct(series: Floats, held_out: int, design: Design, seed: int) -> tuple[Paths, Paths]:
    """Forecast a short series' last points by each reconstruction: first with the leak, then without.

    The ash paper decomposes the whole series and then splits it, so the modes before the split are shaped
    by the points after it. Splitting first takes that away, and changes nothing else.
    """
    known = series[:-held_out]
    centre, scale = known.mean(), known.std() or 1.0
    scaled = (series - centre) / scale
    plain = centre + scale * _extend(scaled[:-held_out], held_out, design, seed)

    def forecast(modes: Floats) -> Paths:
        *imfs, residue = (scale * _extend(mode, held_out, design, seed) for mode in modes)
        paths: Paths = {"lstm": plain}
        for name, dropped in DROPPED.items():
            paths[name] = centre + residue + sum(imf for mode, imf in enumerate(imfs) if mode not in dropped)
        return paths

    return forecast(decompose(scaled)[:, :-held_out]), forecast(decompose(scaled[:-held_out]))


def _extend(signal: Floats, steps: int, design: Design, seed: int) -> Floats:
    """Train one LSTM on one signal, and give that signal's next steps."""
    centre, scale = float(signal.mean()), float(signal.std()) or 1.0
    normal = ((signal - centre) / scale).astype(np.float32)
    spans = torch.tensor(sliding_window_view(normal, design.window + steps))
    examples = Samples(spans[:, : design.window, None], spans[:, None, design.window :])
    module = LstmHead(design, 1, steps)
    initialise(module, seed)
    schedule = Optimisation(
        design.epochs, design.batch_size, design.learning_rate, design.weight_decay, design.loss
    )
    trained = fit(module, examples, schedule, seed=seed)
    with torch.inference_mode():
        path: Floats = trained(torch.tensor(normal[None, -design.window :, None]))[0, 0].double().numpy()
    return centre + scale * path


def filtered(rows: Floats, lengths: tuple[int, ...], *, centred: bool) -> Floats:
    """Replace each signal by its moving average, the last length serving for any further signals.

    The underflow paper filters its data before training and scoring. A truth that is a trailing average is
    partly known at the origin, and a centred one puts later readings into the window as well.
    """
    seen = np.isfinite(rows)
    smooth = np.full(rows.shape, np.nan)
    for column in range(rows.shape[1]):
        length = lengths[min(column, len(lengths) - 1)]
        total, count = (
            convolve1d(each, np.ones(length), mode="constant", origin=0 if centred else -(length // 2))
            for each in (np.where(seen[:, column], rows[:, column], 0.0), seen[:, column].astype(float))
        )
        np.divide(total, count, out=smooth[:, column], where=seen[:, column])
    return smooth
