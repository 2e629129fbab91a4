"""A `Link` built from OptiCommPy's devices: a second opinion that shares no signal code with the simulator.

Where OptiCommPy has no model (DGD, PDL, optical filter, pulse carver's drive, band-limited sampling),
plain numpy and scipy stand in. It has none for the hazards either, and those are the simulator's own.
"""

import math

import numpy as np
from optic.dsp.core import firFilter, iqMixing, pulseShape, upsample
from optic.models.channels import awgn, linearFiberChannel
from optic.models.devices import adc, basicLaserModel, coherentReceiver, iqm, mzm
from optic.utils import parameters
from scipy import fft, signal
from scipy.stats import unitary_group

from analyzer import Capture
from sim_backend.hazards import Hazards
from sim_backend.link import Link
from sim_backend.simulate import Shot

GUARD_SYMBOLS = 64


def settings(**values: object) -> parameters:
    bag = parameters()
    vars(bag).update(values)
    return bag


def each_rail_db(imbalance_db: float) -> float:
    """OptiCommPy raises Q by its imbalance, and lowers I by as much again."""
    ratio = 10 ** (imbalance_db / 20)
    return 20 * math.log10(2 * ratio / (ratio + 1))


def opticomm_capture(link: Link, seed: int) -> Shot:
    rng = np.random.default_rng(seed)
    rate_hz = link.symbol_rate_hz
    sps = fft.next_fast_len(max(4 if link.pulse == "rrc" else 8, math.ceil(link.sample_rate_hz / rate_hz)))
    grid_hz = sps * rate_hz
    # OptiCommPy's filters are not circular, so what dispersion spreads past either end is cut off.
    guard = GUARD_SYMBOLS + int(abs(link.cd_ps_nm) * 8e-24 * rate_hz**2)
    count = fft.next_fast_len(link.symbol_count + 2 * guard, real=True)
    frequency_hz = fft.fftfreq(count * sps, 1 / grid_hz)[:, None]

    def fresh_seed() -> int:
        return int(rng.integers(1 << 31))

    def filtered(field: np.ndarray, response: np.ndarray) -> np.ndarray:
        return fft.ifft(fft.fft(field, axis=0) * response, axis=0)

    def low_pass(field: np.ndarray, bandwidth_hz: float | None) -> np.ndarray:
        return (
            field
            if bandwidth_hz is None
            else filtered(field, 2 ** (-0.5 * (frequency_hz / bandwidth_hz) ** 4))
        )

    def laser(linewidth_hz: float, shift_hz: float) -> np.ndarray:
        model = settings(P=10, lw=linewidth_hz, RIN_var=0, Fs=grid_hz, Ns=count * sps, freqShift=shift_hz)
        model.seed = fresh_seed()
        return basicLaserModel(model)

    def noise(field: np.ndarray, snr_db: float | None, power: float, rate: float) -> np.ndarray | float:
        if snr_db is None:
            return 0.0
        level = np.full(field.shape, np.sqrt(power), complex).ravel()
        added = awgn(level, settings(snr=snr_db, Fs=rate, B=rate_hz, seed=fresh_seed())) - level
        return added.reshape(field.shape)

    points, probabilities = link.alphabet()
    hazards = Hazards(link, count, sps, guard, rng)
    sent = hazards.framed(rng.choice(points, (count, link.polarizations), p=probabilities).T).T
    shape = settings(pulseType="rrc" if link.pulse == "rrc" else "nrz", SpS=sps, rollOff=link.rolloff)
    shape.nFilterTaps = 512 * sps + 1
    drive = firFilter(pulseShape(shape), upsample(sent + noise(sent, link.tx_snr_db, 1, rate_hz), sps))
    drive = low_pass(drive, link.tx_bandwidth_hz)
    swing_v = max(link.compression, 0.02) * np.sqrt(2) * 4 / np.pi
    drive = swing_v * (drive / drive.std(axis=0) + link.bias * (1 + 1j) / np.sqrt(2))
    carrier = laser(link.linewidth_hz, 0)
    if link.pulse == "rz":
        clock_v = np.cos(2 * np.pi * np.arange(len(carrier)) / sps)
        carrier = mzm(carrier, clock_v, settings(Vpi=2, Vb=-1))
    arms = settings(
        ampImb=each_rail_db(link.tx_gain_imbalance_db), timeSkew=link.tx_skew_ps * 1e-12, Fs=grid_hz
    )
    modulator = settings(Vphi=1 + link.tx_quadrature_deg / 90, ERI=120, ERQ=120)
    field = np.zeros((len(carrier), 2), complex)
    for k in range(link.polarizations):
        field[:, k] = iqm(carrier, iqMixing(drive[:, k], arms), modulator)

    if link.cd_ps_nm:
        fibre = settings(L=abs(link.cd_ps_nm) / 17, D=math.copysign(17, link.cd_ps_nm), alpha=0, Fs=grid_hz)
        fibre.Fc = 193.4145e12
        field = linearFiberChannel(field, fibre)
    if link.receiver_polarizations == 2:
        delays = np.exp(1j * np.pi * frequency_hz * link.dgd_ps * 1e-12 * np.array([1, -1]))
        field = filtered(field @ unitary_group.rvs(2, random_state=rng), delays)
        field = field @ unitary_group.rvs(2, random_state=rng) * [1, 10 ** (-link.pdl_db / 20)]
        field = field @ unitary_group.rvs(2, random_state=rng)
    field *= np.sqrt(1e-3 / np.mean(np.abs(field) ** 2) / 2)
    if link.neighbour_spacing_hz is not None:
        field += np.sqrt(1e-3) * fft.ifft(hazards.neighbours(frequency_hz[:, 0])).T
    field = hazards.drifted(field.T).T[:, : link.receiver_polarizations]
    field = field + noise(field, link.ase_snr_db, 1e-3 / link.polarizations, grid_hz)
    if link.optical_filter_hz is not None:
        field = filtered(field, 2 ** (-0.5 * (2 * frequency_hz / link.optical_filter_hz) ** 4))
    field = field + noise(field, link.rx_snr_db, 1e-3 / link.polarizations, grid_hz)

    oscillator = laser(link.lo_linewidth_hz, -link.frequency_offset_hz)
    front = settings(
        Fs=grid_hz, ampImb=each_rail_db(link.rx_gain_imbalance_db), timeSkew=link.rx_skew_ps * 1e-12
    )
    front.phaseImb = np.radians(link.rx_quadrature_deg)
    diodes = settings(ideal=True, Fs=grid_hz)
    currents = np.stack(
        [coherentReceiver(each, oscillator, front, diodes) for each in hazards.hopped(field.T)], axis=1
    )

    # Its ADC interpolates linearly, which aliases, so the sampling is done by a chirp z-transform.
    spectrum = fft.fft(low_pass(currents, link.rx_bandwidth_hz), axis=0)
    spectrum *= np.abs(frequency_hz) < link.sample_rate_hz / 2
    spectrum *= np.exp(2j * np.pi * frequency_hz * (guard + rng.random()) / rate_hz)
    step = grid_hz / (link.sample_rate_hz * (1 + link.clock_ppm * 1e-6))
    sample_count, length = int(link.symbol_count * sps / step), len(spectrum)
    samples = signal.czt(fft.fftshift(spectrum, 0), sample_count, np.exp(2j * np.pi * step / length), axis=0)
    samples *= np.exp(-2j * np.pi * (length // 2) * step / length * np.arange(sample_count))[:, None]
    samples = hazards.with_spurs(samples.T).T
    samples *= np.sqrt(2) / samples.std(axis=0).max()
    if link.adc_bits is not None:
        scope = settings(nBits=link.adc_bits, ENOB=link.adc_bits, AAF=False)
        scope.Vmax, scope.Vmin = link.full_scale_rms, -link.full_scale_rms
        samples = adc(samples.real.copy(), scope) + 1j * adc(samples.imag.copy(), scope)
    kept = sent[guard : guard + link.symbol_count].T.astype(np.complex64)
    return Shot(Capture(samples, link.sample_rate_hz, source="OptiCommPy"), kept, link)
