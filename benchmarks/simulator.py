"""The simulator's speed, beside OptiCommPy's transmitter, fibre and receiver in the same run.

python -m benchmarks.simulator [--repeats N] [--longest SYMBOLS]
"""

import argparse
import math
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numba
import numpy as np
from optic.dsp.core import firFilter, lowPassFIR
from optic.models.channels import awgn, linearFiberChannel
from optic.models.devices import adc, basicLaserModel, pdmCoherentReceiver
from optic.models.tx import simpleWDMTx

from benchmarks.opticomm_link import each_rail_db, settings
from sim_backend.link import IDEAL, Link
from sim_backend.simulate import simulate

USUAL = Link(symbol_count=65536)
OTHERS = {
    "ASE, dispersion, lasers and ADC alone": IDEAL.changed(
        **{
            name: getattr(USUAL, name)
            for name in (
                "symbol_count",
                "cd_ps_nm",
                "linewidth_hz",
                "lo_linewidth_hz",
                "frequency_offset_hz",
                "adc_bits",
            )
        }
    ),
    "65,537 symbols, a prime": USUAL.changed(symbol_count=65537),
    "100,003 symbols, a prime": USUAL.changed(symbol_count=100003),
    "1.56 samples a symbol": USUAL.changed(sample_rate_hz=50e9),
    "16 samples a symbol": USUAL.changed(sample_rate_hz=512e9),
    "31.379 GBd at 100 GS/s": USUAL.changed(symbol_rate_hz=31.379e9, sample_rate_hz=100e9),
    "40,000 ps/nm": USUAL.changed(cd_ps_nm=40000.0),
}


def opticomm_chain(link: Link, seed: int) -> np.ndarray:
    """Its own functions alone, at their fastest sensible settings.

    The grid is the coarsest that the scope can sample, filters are short, the diodes are ideal and the ADC
    interpolates linearly. It is spared the transmitter's faults, noise and filter, and the optical filter.
    """
    sps, rate_hz = math.ceil(link.sample_rate_hz / link.symbol_rate_hz), link.symbol_rate_hz
    grid_hz = sps * rate_hz
    field = simpleWDMTx(settings(
        M=16, Rs=rate_hz, SpS=sps, nBits=4 * link.symbol_count, nFilterTaps=32 * sps + 1, pulseRollOff=link.rolloff,
        nChannels=1, nPolModes=2, laserLinewidth=link.linewidth_hz, seed=seed, prgsBar=False,
    ))[0]  # fmt: skip
    field = linearFiberChannel(field, settings(L=link.cd_ps_nm / 17, D=17, alpha=0, Fs=grid_hz))
    field = awgn(field, settings(snr=link.ase_snr_db, Fs=grid_hz, B=rate_hz, seed=seed))
    oscillator = basicLaserModel(settings(
        P=10, lw=link.lo_linewidth_hz, RIN_var=0, Fs=grid_hz, Ns=len(field), freqShift=-link.frequency_offset_hz,
        seed=seed,
    ))  # fmt: skip
    faults = {
        "ampImb": each_rail_db(link.rx_gain_imbalance_db),
        "phaseImb": math.radians(link.rx_quadrature_deg),
        "timeSkew": link.rx_skew_ps * 1e-12,
    }
    both = {name + axis: value for name, value in faults.items() for axis in "XY"}
    front = settings(Fs=grid_hz, polRotation=0.5, pdl=link.pdl_db, polDelay=link.dgd_ps * 1e-12, **both)
    currents = pdmCoherentReceiver(field, oscillator, front, settings(ideal=True, Fs=grid_hz))
    if link.rx_bandwidth_hz is not None:
        currents = firFilter(lowPassFIR(link.rx_bandwidth_hz, grid_hz, 31, "gauss"), currents)
    if link.rx_snr_db is not None:
        currents = awgn(currents, settings(snr=link.rx_snr_db, Fs=grid_hz, B=rate_hz, seed=seed + 1))
    top = link.full_scale_rms * currents[:4096].real.std()
    return adc(currents, settings(
        inFs=grid_hz, outFs=link.sample_rate_hz, nBits=link.adc_bits, ENOB=link.adc_bits, Vmax=top, Vmin=-top, AAF=False,
    ))  # fmt: skip


def cpu_s(run: Callable[[], object]) -> float:
    start_s = time.process_time()
    run()
    return time.process_time() - start_s


def row(name: str, link: Link, repeats: int) -> None:
    ours_s, theirs_s = np.median(
        [
            [cpu_s(partial(make, link, seed)) for make in (simulate, opticomm_chain)]
            for seed in range(repeats)
        ],
        axis=0,
    )
    tracemalloc.start()
    samples = simulate(link).capture.samples.size
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"| {name} | {1e3 * theirs_s:.1f} | {1e3 * ours_s:.1f} | {theirs_s / ours_s:.1f} | "
        f"{1e9 * ours_s / samples:.0f} | {peak / samples:.0f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9, help="at 65,536 symbols; longer records get fewer")
    parser.add_argument("--longest", type=int, default=1 << 22, help="symbols a polarization")
    given = parser.parse_args()
    numba.set_num_threads(1)  # OptiCommPy's idle threads would add to its CPU time
    for make in (simulate, opticomm_chain):  # compiles both
        make(USUAL, 0)
    print("| Link | OptiCommPy (ms) | Simulator (ms) | Times as fast | ns a sample | Peak bytes a sample |")
    print("|---" * 6 + "|")
    counts = [count for count in 4096 * 4 ** np.arange(6) if count <= given.longest]
    lengths = {f"2 x {count:,} symbols": USUAL.changed(symbol_count=int(count)) for count in counts}
    for name, link in (lengths | OTHERS).items():
        samples_over_usual = link.symbol_count * link.sample_rate_hz / link.symbol_rate_hz / 163840
        row(name, link, math.ceil(given.repeats / max(samples_over_usual, 1)))


if __name__ == "__main__":
    main()
