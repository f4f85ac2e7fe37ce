"""Scans of known slabs, made without the code under test: each echo is added in turn."""

import numpy as np

from softgauge_connectors.spectrometer import Scan

LIGHT = 0.299792458


def beam(step=0.05, span=70.0, at=12.0):
    time = np.arange(0, span, step)
    phase = (time - at) / 0.25
    return Scan("air", time, -phase * np.exp(-(phase**2)))


def through(reference, n, alpha_at_1_thz, thickness_mm, noise=1e-5, echoes=11):
    """Pass a scan through a slab whose absorption, in /cm, goes as the square of the frequency."""
    length = 1 << 15
    frequency = np.fft.rfftfreq(length, np.diff(reference.time).mean())
    index = n - 1j * alpha_at_1_thz * frequency * LIGHT / (40 * np.pi)
    turn = -2j * np.pi * frequency * thickness_mm / LIGHT
    wave = 2 / (1 + index) * np.exp(turn * (index - 1)) * 2 * index / (1 + index)
    total, round_trip = np.zeros_like(wave), ((index - 1) / (index + 1)) ** 2 * np.exp(2 * turn * index)
    for _ in range(1 + echoes):
        total, wave = total + wave, wave * round_trip
    field = np.fft.irfft(np.fft.rfft(reference.field, length) * total)[: len(reference.time)]
    return Scan("slab", reference.time, np.random.default_rng(0).normal(field, noise * np.ptp(field)))
