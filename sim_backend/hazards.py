"""What a real bench adds to a steady, lone signal: drift, laser hops, neighbours and the ADC's spurs."""

import numpy as np
from scipy import fft

from analyzer.dsp.arrays import mean_power, turns
from analyzer.dsp.kernel import Complex, Real
from analyzer.units import from_db
from sim_backend.devices import dispersion_s2, jones_rotation, retarded
from sim_backend.framing import framed
from sim_backend.link import Link
from sim_backend.transmitter import draw_symbols, drive_spectrum


class Hazards:
    """Those of one capture, on a grid of ``oversampling`` points for each of ``count`` symbols.

    The record starts ``guard`` symbols in. Each hazard has its own random stream and leaves ``rng``'s alone,
    so a seed gives the same data and noise with it and without it.
    """

    def __init__(self, link: Link, count: int, oversampling: int, guard: int, rng: np.random.Generator):
        self._link, self._count, self._oversampling, self._guard = link, count, oversampling, guard
        self._frame_rng, self._neighbour_rng, self._drift_rng, self._spur_rng = rng.spawn(4)

    def framed(self, symbols: Complex) -> Complex:
        return framed(self._link, symbols, self._frame_rng)

    def neighbours(self, frequency_hz: Real) -> Complex:
        """The spectrum of both neighbours in both polarizations, beside a signal of unit power."""
        link, rng, size = self._link, self._neighbour_rng, len(frequency_hz)
        assert link.neighbour_spacing_hz is not None
        bin_hz = link.symbol_rate_hz / self._count
        reach = int(link.occupied_hz / 2 / bin_hz)
        own = np.arange(-reach, reach + 1)
        spectrum = np.zeros((2, size), np.complex64)
        for side in (-1, 1):
            # One symbol more or fewer in the record gives each neighbour a clock of its own.
            symbols = draw_symbols(link.changed(data="random"), self._count + side, rng)
            channel = fft.fft(symbols).take(own, axis=1, mode="wrap") * drive_spectrum(link, own * bin_hz)
            channel *= turns(own * rng.random() / self._count)
            channel *= size * np.sqrt(from_db(link.neighbour_power_db) / len(own) / mean_power(channel).sum())
            channel = retarded(
                channel,
                own * bin_hz,
                np.eye(2),
                jones_rotation(None, rng),
                chirp=dispersion_s2(link.cd_ps_nm),
            )
            bins = own + side * round(link.neighbour_spacing_hz / bin_hz)
            # What the scope would not pass is left out, since it could wrap around the grid.
            is_seen = np.abs(bins * bin_hz + link.frequency_offset_hz) < link.sample_rate_hz / 2
            spectrum[:, bins[is_seen] % size] += channel[:, is_seen]
        return spectrum

    def drifted(self, field: Complex) -> Complex:
        """Both polarizations of ``field``, turning steadily about a random axis of the Poincare sphere."""
        if not self._link.drift_rad_s:
            return field
        axes = jones_rotation(None, self._drift_rng)
        return retarded(field, self._time_s(), axes, axes.conj().T, self._link.drift_rad_s / (2 * np.pi))

    def hopped(self, beat: Complex) -> Complex:
        """The signal's beat with a local laser that hops."""
        link = self._link
        if not (link.hop_hz or link.hop_rad):
            return beat
        since_s = self._time_s() - link.hop_at * link.symbol_count / link.symbol_rate_hz
        return beat * turns((since_s >= 0) * (link.hop_hz * since_s + link.hop_rad / (2 * np.pi)))

    def with_spurs(self, samples: Complex) -> Complex:
        """Interleaved converters have unequal offsets, so each channel gains a short, repeating pattern."""
        link = self._link
        if link.spur_dbc is None:
            return samples
        ways = link.adc_interleave
        tones = turns(self._spur_rng.random((2, len(samples), ways // 2 + 1))) * np.sqrt(0.5)
        tones[..., 0] = 0
        if ways % 2 == 0:  # the tone at half the sample rate has a sign, but no phase
            tones[..., -1] = np.sign(tones[..., -1].real)
        rms = np.sqrt(from_db(link.spur_dbc) * mean_power(samples).max() / 2)
        i, q = rms * fft.irfft(tones, ways, norm="forward")
        return samples + (i + 1j * q).astype(samples.dtype)[:, np.arange(samples.shape[1]) % ways]

    def _time_s(self) -> Real:
        symbols = np.arange(self._count * self._oversampling) / self._oversampling - self._guard
        return symbols / self._link.symbol_rate_hz
