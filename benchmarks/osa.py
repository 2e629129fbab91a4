"""OSNR from the spectrum analyzer's trace against the truth: `python -m benchmarks.osa`.

Each trace comes through the AQ6370 driver from its emulator. Others are periodograms of OptiCommPy's light.
"""

from contextlib import closing

import numpy as np
from scipy import signal
from scipy.constants import h, speed_of_light
from scipy.ndimage import gaussian_filter1d

from analyzer.instruments import InstrumentSetup, OsaTrace, connect
from analyzer.measure.osa import trace_osnr
from analyzer.units import from_db, to_db
from sim_backend.bench import Bench
from sim_backend.emulators.rack import Rack
from sim_backend.link import PRESETS, Link

RESOLUTIONS_NM = (0.02, 0.05, 0.1, 0.2)
OSNRS_DB = (10, 15, 20, 25, 30, 35)


def emulated(resolution_nm: float, after_filter: bool = False) -> list[float | None]:
    errors = []
    for seed, link in enumerate(PRESETS.values()):
        if after_filter and link.optical_filter_hz is None:
            continue
        bench = Bench(link, seed)
        bench.osa_after_filter = after_filter
        with Rack(bench) as rack:
            rack.osa.sweep_s = 0
            setup = InstrumentSetup(rack.addresses["osa"], {"resolution_nm": resolution_nm})
            with closing(connect("osa", setup)) as osa:
                for osnr_db in OSNRS_DB:
                    bench.change(osnr_db=osnr_db)
                    read_db = trace_osnr(osa.sweep()).osnr_db
                    errors.append(None if read_db is None else read_db - osnr_db)
    return errors


def amplified_again(link: Link, resolution_nm: float, lower_db: float) -> float | None:
    """The hard case: a later amplifier lays a flat floor, this much lower, beside what the filter passed."""
    bench, points = Bench(link), round(25 / resolution_nm) + 1
    floor_mw = bench.spectrum(1550, 5, resolution_nm, points).power_mw[:20].mean() * from_db(-lower_db)
    bench.osa_after_filter = True
    trace = bench.spectrum(1550, 5, resolution_nm, points)
    read_db = trace_osnr(OsaTrace(trace.wavelength_nm, trace.power_mw + floor_mw, resolution_nm)).osnr_db
    return None if read_db is None else read_db - link.osnr_db + to_db(1 + from_db(-lower_db))


def filtered_links(count: int = 100) -> list[tuple[Link, float]]:
    """Each with how much lower the later floor is."""
    low, high = (20e9, 0.05, 15, 1.2, 5), (70e9, 0.5, 24, 3, 15)
    return [
        (
            Link(symbol_rate_hz=rate, rolloff=rolloff, osnr_db=osnr_db, optical_filter_hz=ratio * rate),
            lower_db,
        )
        for rate, rolloff, osnr_db, ratio, lower_db in np.random.default_rng(7).uniform(low, high, (count, 5))
    ]


def opticommpy_spectra() -> list[tuple[float, np.ndarray, np.ndarray]]:
    """Its transmitter's light after its amplifier, with the OSNR that the amplifier's closed form gives."""
    from optic.models.devices import edfa
    from optic.models.tx import simpleWDMTx

    from benchmarks.opticomm_link import settings

    spectra, rate_hz, carrier_hz, gain, noise_figure = [], 16 * 32e9, speed_of_light / 1550e-9, 100.0, 10**0.5
    for seed, pulse in enumerate(("rrc", "nrz")):
        shape = {"pulseType": pulse, "pulseRollOff": 0.2, "nFilterTaps": 1024, "SpS": 16, "Rs": 32e9}
        light = {"nChannels": 1, "nPolModes": 2, "powerPerChannel": 0, "laserLinewidth": 0}
        field = simpleWDMTx(settings(M=16, nBits=1 << 18, seed=seed, prgsBar=False, **shape, **light))[0]
        for osnr_db in (15, 25):
            ase_w = 2 * (gain * noise_figure - 1) / 2 * h * carrier_hz * 12.5e9
            scaled = field * np.sqrt(
                ase_w * 10 ** (osnr_db / 10) / gain / np.mean(np.abs(field) ** 2, 0).sum()
            )
            amplified = edfa(scaled, settings(G=20, NF=5, Fc=carrier_hz, Fs=rate_hz, seed=osnr_db))
            offset_hz, density = signal.welch(
                amplified, rate_hz, nperseg=2048, detrend=False, return_onesided=False, axis=0
            )
            wavelength_nm = 1e9 * speed_of_light / (carrier_hz + np.fft.fftshift(offset_hz))
            spectra.append((osnr_db, wavelength_nm, np.fft.fftshift(density.sum(axis=1))))
    return spectra


def row(name: str, resolution_nm: float, errors: list[float | None]) -> None:
    read = np.abs([each for each in errors if each is not None])
    figures = f"{read.mean():.3f} | {read.max():.3f}" if read.size else "- | -"
    print(f"| {name} | {resolution_nm} | {len(errors)} | {len(errors) - len(read)} | {figures} |")


def main() -> None:
    print(
        "| Light | Resolution (nm) | Traces | Flagged | Mean error (dB) | Worst (dB) |\n" + "|---" * 6 + "|"
    )
    for name, after_filter in (("Presets, ahead of the filter", False), ("Presets, behind the filter", True)):
        for resolution_nm in RESOLUTIONS_NM:
            row(name, resolution_nm, emulated(resolution_nm, after_filter))
    for resolution_nm in RESOLUTIONS_NM:
        errors = [amplified_again(link, resolution_nm, lower_db) for link, lower_db in filtered_links()]
        row("Filtered, then amplified", resolution_nm, errors)
    spectra = opticommpy_spectra()
    for resolution_nm in RESOLUTIONS_NM:
        errors = []
        for osnr_db, wavelength_nm, density in spectra:
            seen = gaussian_filter1d(density, resolution_nm / 2.355 / abs(np.diff(wavelength_nm).mean()))
            read_db = trace_osnr(OsaTrace(wavelength_nm, seen, resolution_nm)).osnr_db
            errors.append(None if read_db is None else read_db - osnr_db)
        row("OptiCommPy", resolution_nm, errors)


if __name__ == "__main__":
    main()
