"""Drivers that others wrote against real instruments, lest ours and the emulators share a mistake."""

import numpy as np
import pytest

from benchmarks.tagged import Tagged
from sim_backend.bench import Bench
from sim_backend.emulators.rack import Rack
from sim_backend.link import Link

ABSENT = "install the peers extra"


@pytest.mark.parametrize("wire", ["scope", "scope_vxi11"])
def test_qcodes_fetches_a_tektronix_trace(wire):
    module = pytest.importorskip("qcodes.instrument_drivers.tektronix.DPO7200xx", reason=ABSENT)
    source = Tagged()
    with Rack(Bench(Link(symbol_count=1024), source=source)) as rack:
        rack.scope.execute("HEADer OFF")  # QCoDeS takes that for granted
        scope = module.TektronixDPO7000xx(wire, rack.addresses[wire], visalib="@py")
        try:
            scope.write("ACQuire:STATE STOP")
            scope.data.start_index(1)
            scope.data.stop_index(2000)
            channel = scope.channel[3].waveform
            assert channel.x_increment() == 12.5e-12
            for encoding, width in [("ASCIi", 1), ("RIBinary", 1), ("SRIbinary", 2), ("RPBinary", 2)]:
                scope.data.encoding(encoding)
                scope.waveform.bytes_per_sample(width)
                if encoding != "ASCIi":  # QCoDeS's own ASCII path fails on any reply
                    np.testing.assert_allclose(
                        channel.trace(), source.last.samples[1, :2000].imag, atol=1.2e-3
                    )
        finally:
            scope.close()


def test_pymeasure_fetches_a_yokogawa_trace():
    adapters = pytest.importorskip("pymeasure.adapters", reason=ABSENT)
    from pymeasure.instruments.yokogawa.aq6370series import AQ6370D

    with Rack(Bench(Link(osnr_db=20))) as rack:
        rack.osa.sweep_s = 0.01
        ends = {"read_termination": "\r\n", "write_termination": "\n"}
        osa = AQ6370D(adapters.VISAAdapter(rack.addresses["osa"], visa_library="@py", **ends))
        osa.authenticate_ethernet("anonymous")
        osa.write(":DISPlay:TRACe:Y1:SPACing LOG")
        osa.wavelength_center, osa.wavelength_span, osa.resolution_bandwidth = 1550e-9, 4e-9, 0.05e-9
        osa.sample_number, osa.sensitivity, osa.sweep_mode = 801, "HIGH1", "SINGLE"
        osa.initiate_sweep()
        assert osa.wait_for_sweep_complete(timeout=30, delay=0.01)
        wavelength_m, level_dbm = np.array(osa.get_xdata()), np.array(osa.get_ydata())
        assert (osa.sensitivity, osa.TRA.sample_number, osa.TRB.mode) == ("HIGH1", 801, "FIX")
        osa.transfer_format = "REAL,64"
        osa.write(":TRACe:Y? TRA")
        np.testing.assert_allclose(osa.get_binary_data(), level_dbm, rtol=1e-7)
        osa.adapter.connection.close()
    np.testing.assert_allclose(wavelength_m, np.linspace(1548e-9, 1552e-9, 801))
    # 1 mW over 32 GHz, and ASE 20 dB down in 12.5 GHz, each seen through 1.064 x 6.24 GHz.
    assert level_dbm[400] == pytest.approx(10 * np.log10(6.64 / 32), abs=0.7)
    assert level_dbm[:100].mean() == pytest.approx(-20 + 10 * np.log10(6.64 / 12.5), abs=0.05)
