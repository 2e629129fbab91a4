"""A simulated scope, spectrum analyzer and attenuator, which share one link that can be changed."""

import math
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.constants import speed_of_light
from scipy.ndimage import gaussian_filter1d

from analyzer.capture import Capture
from analyzer.errors import InputError, InstrumentError
from analyzer.instruments import Backend, InstrumentSetup, OsaTrace, Role
from analyzer.units import from_db, parse_hz
from sim_backend.devices import optical_filter
from sim_backend.link import PRESETS, Link, preset
from sim_backend.simulate import RMS_V, WAVELENGTH_M, optical_psd, simulate

MAX_ATTENUATION_DB = 60.0
CENTRE_NM = 1e9 * WAVELENGTH_M
_OSA_RIPPLE = 0.005  # rms, of each point's own level

Source = Callable[[Link, np.random.Generator], Capture]


def simulated_capture(link: Link, rng: np.random.Generator) -> Capture:
    return simulate(link, rng).capture


class Bench:
    """One link, for instruments on any thread.

    The attenuator sits before an amplifier of fixed output power, so each dB costs one dB of OSNR.

    Attributes
    ----------
    is_lit
        False while the signal is lost.
    osa_after_filter
        Whether the spectrum analyzer taps the link behind its optical filter, where the floor is hidden.
    """

    def __init__(self, link: Link = PRESETS["default"], seed: int = 0, source: Source = simulated_capture):
        self.attenuation_db = 0.0
        self.is_lit = True
        self.osa_after_filter = False
        self._link, self._source = link, source
        self._scope_rng, self._osa_rng = np.random.default_rng(seed).spawn(2)
        self._lock = threading.Lock()

    @property
    def link(self) -> Link:
        """The truth as it is now, with the attenuator's effect."""
        link = self._link
        if link.osnr_db is None:
            return link
        return link.changed(osnr_db=max(link.osnr_db - self.attenuation_db, -30.0))

    def change(self, **changes: Any) -> None:
        """Change the link; ``osnr_db`` is that at no attenuation."""
        with self._lock:
            self._link = self._link.changed(**changes)

    def capture(self, is_dark: bool = False, **changes: Any) -> Capture:
        """A new capture; ``changes`` to the link, such as a scope's own sample rate, hold for it alone."""
        capture = self._source(self.link.changed(**changes), self._scope_rng)
        if self.is_lit and not is_dark:
            return capture
        dark = (
            0.03 * RMS_V * self._scope_rng.standard_normal(capture.samples.view(np.float32).shape, np.float32)
        )
        return Capture(dark.view(np.complex64), capture.sample_rate_hz)

    def spectrum(
        self,
        centre_nm: float,
        span_nm: float,
        resolution_nm: float,
        points: int,
        floor_dbm: float = -80.0,
        is_dark: bool = False,
    ) -> OsaTrace:
        """A sweep of a 0 dBm signal through a Gaussian filter, with the detector's noise at ``floor_dbm``."""
        link = self.link
        wavelength_nm = centre_nm + span_nm * np.linspace(-0.5, 0.5, points)
        sigma_nm = resolution_nm / math.sqrt(8 * math.log(2))
        # A fine grid about the signal; beyond its ends the spectrum is flat.
        hz_per_nm = speed_of_light / WAVELENGTH_M / CENTRE_NM
        reach_nm = (
            max(2.5 * link.symbol_rate_hz, 2 * (link.optical_filter_hz or 0)) / hz_per_nm + 5 * sigma_nm
        )
        fine_nm, step_nm = np.linspace(CENTRE_NM - reach_nm, CENTRE_NM + reach_nm, 4001, retstep=True)
        offset_hz = 1e9 * speed_of_light * (1 / fine_nm - 1 / CENTRE_NM)
        signal, ase = optical_psd(link, offset_hz)
        mw_per_nm = (signal * (self.is_lit and not is_dark) + ase) * hz_per_nm
        if self.osa_after_filter:
            mw_per_nm *= np.abs(optical_filter(offset_hz, link.optical_filter_hz)) ** 2
        noise_bandwidth_nm = sigma_nm * math.sqrt(2 * math.pi)
        seen_mw = noise_bandwidth_nm * gaussian_filter1d(mw_per_nm, sigma_nm / step_nm, mode="nearest")
        ripple, detector = self._osa_rng.standard_normal((2, points))
        power_mw = np.interp(wavelength_nm, fine_nm, seen_mw) * (1 + _OSA_RIPPLE * ripple)
        return OsaTrace(wavelength_nm, np.maximum(power_mw + from_db(floor_dbm) * detector, 0), resolution_nm)


class _Simulated:
    model = ""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.identity = f"constel,{self.model},0,1"
        self._is_closed = False

    def _require_open(self) -> None:
        if self._is_closed:
            raise InstrumentError(f"the {self.model} has been closed")

    def close(self) -> None:
        self._is_closed = True


class SimulatedScope(_Simulated):
    model = "simulated scope"

    def acquire(self) -> Capture:
        self._require_open()
        capture = self.bench.capture()
        return Capture(capture.samples, capture.sample_rate_hz, "sim", {"instrument": self.identity})


class SimulatedOsa(_Simulated):
    model = "simulated OSA"

    def __init__(self, bench: Bench, resolution_nm: float = 0.1, sweep_s: float = 0.2) -> None:
        super().__init__(bench)
        self.resolution_nm, self.sweep_s = resolution_nm, sweep_s

    def sweep(self, cancelled: Callable[[], bool] = lambda: False) -> OsaTrace:
        self._require_open()
        trace = self.bench.spectrum(CENTRE_NM, 5.0, self.resolution_nm, 1251)
        end = time.monotonic() + self.sweep_s
        while (left_s := end - time.monotonic()) > 0:
            if cancelled():
                raise InstrumentError("the sweep was given up")
            time.sleep(min(left_s, 0.05))
        return trace


class SimulatedAttenuator(_Simulated):
    model = "simulated attenuator"

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self._found_db = bench.attenuation_db

    def attenuation_db(self) -> float:
        self._require_open()
        return self.bench.attenuation_db

    def set_attenuation_db(self, attenuation_db: float) -> None:
        self._require_open()
        if not 0 <= attenuation_db <= MAX_ATTENUATION_DB:
            raise InputError(
                f"the attenuator goes from 0 to {MAX_ATTENUATION_DB:g} dB, not {attenuation_db:g}"
            )
        self.bench.attenuation_db = attenuation_db

    def close(self) -> None:
        if not self._is_closed:
            self.bench.attenuation_db = self._found_db
        super().close()


def typed_value(name: str, text: str) -> Any:
    """The value of a link's field from its text; `Link.changed` checks the name and the range."""
    kind = str(Link.__annotations__.get(name, str))
    if "None" in kind and text.lower() == "none":
        return None
    try:
        if name.endswith("_hz"):
            return parse_hz(text)
        if "int" in kind and len(text) > 18:  # it would overflow as soon as it met a float
            raise ValueError
        return int(text) if "int" in kind else float(text) if "float" in kind else text.lower()
    except ValueError:
        raise InputError(f"cannot read {text!r} as a value of {name}") from None


def link_changes(text: str) -> dict[str, Any]:
    """Link settings typed as ``format=QPSK,symbol_rate_hz=28G,adc_bits=none``."""
    pairs = [item.partition("=")[::2] for item in text.split(",") if item.strip()]
    return {name.strip(): typed_value(name.strip(), value.strip()) for name, value in pairs}


def described_link(text: str) -> Link:
    """A preset, changes to the default link, or both: ``400zr,osnr_db=30``."""
    first, _, rest = text.partition(",")
    name, changes = (first.strip(), rest) if first and "=" not in first else ("default", text)
    return preset(name).changed(**link_changes(changes))


# An address carries no object, so this is how a later `sim` finds the bench of an open instrument.
_open_benches: weakref.WeakValueDictionary[str, Bench] = weakref.WeakValueDictionary()


def open_simulated(role: Role, setup: InstrumentSetup) -> SimulatedScope | SimulatedOsa | SimulatedAttenuator:
    """A scope starts a new bench, which an OSA or attenuator at ``sim`` or at the same address joins.

    A real instrument's settings in the bench file are passed over, so that `sim` can stand in for it.
    """
    address = setup.address.lower()
    bench = None if role == "scope" else _open_benches.get(address)
    if bench is None:
        bench = _open_benches["sim"] = _open_benches[address] = Bench(described_link(address[4:]))
    kinds: dict[Role, Any] = {"scope": SimulatedScope, "osa": SimulatedOsa, "attenuator": SimulatedAttenuator}
    return kinds[role](bench)


BACKEND = Backend(r"sim(:.*)?", open_simulated)
