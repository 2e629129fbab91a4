"""The connection test: open each instrument, take one capture, and put everything back."""

from contextlib import closing

import numpy as np

from analyzer.capture import RAIL_NAMES, Capture
from analyzer.gui.messages import Probed
from analyzer.instruments import Role, Scope, connect
from analyzer.monitor.bench_file import BenchFile
from analyzer.monitor.readings import words
from analyzer.units import format_hz

ROLES: tuple[Role, ...] = ("scope", "osa", "attenuator")


def probe(bench: BenchFile, in_use: dict[str, str]) -> Probed:
    """``in_use`` has identities by address; a second client would disturb those instruments."""
    findings: dict[str, tuple[bool, str]] = {}
    for role in ROLES:
        try:
            setup = bench.setup(role)
            if setup is None:
                continue
            if setup.address in in_use:
                findings[role] = True, f"{in_use[setup.address]}\nIn use by this window, so not tested again."
                continue
            with closing(connect(role, setup)) as instrument:
                levels = _levels(instrument.acquire()) if isinstance(instrument, Scope) else ""
                findings[role] = True, instrument.identity + levels
        except Exception as error:
            findings[role] = False, words(error)
    return Probed(findings)


def _levels(capture: Capture) -> str:
    rails = [part for row in capture.samples for part in (row.real, row.imag)]
    levels = ", ".join(
        f"{name} {1e3 * np.std(rail):.1f}" for name, rail in zip(RAIL_NAMES, rails, strict=False)
    )
    rate = format_hz(capture.sample_rate_hz or 0, "S/s")
    return f"\n{capture.samples.shape[1]:,} samples at {rate}\n{levels} mV rms"
