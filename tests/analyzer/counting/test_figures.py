"""BER, SER and GMI against closed forms, and against OptiCommPy on the same symbols."""

import json

import numpy as np
import pytest
from scipy import integrate, special, stats

from analyzer.counting import theory
from analyzer.counting.gray import gray_labels
from analyzer.modulation import CONSTELLATIONS, psk, shaped_to

SNR_DB = {
    "BPSK": 3, "QPSK": 6, "8PSK": 11, "8QAM": 10, "8QAM-rect": 10, "16QAM": 12, "32QAM": 15, "64QAM": 18,
    "128QAM": 21, "256QAM": 24,
}  # fmt: skip


def square_qam_ber(order, snr):
    """Cho and Yoon, IEEE Transactions on Communications 50 (2002), equations 14 and 16."""
    side, total = int(order**0.5), 0.0
    for k in range(1, side.bit_length()):
        for i in range(int((1 - 2.0**-k) * side)):
            share = i * 2 ** (k - 1) / side
            weight = (-1) ** int(share) * (2 ** (k - 1) - int(share + 0.5))
            total += weight * special.erfc((2 * i + 1) * np.sqrt(1.5 * snr / (order - 1))) / side
    return total / np.log2(side)


@pytest.mark.parametrize(("name", "order"), [("QPSK", 4), ("16QAM", 16), ("64QAM", 64), ("256QAM", 256)])
@pytest.mark.parametrize("above_db", [-6, 0, 9])
def test_square_qam_has_its_closed_forms(channel, name, order, above_db):
    snr = 10 ** ((SNR_DB[name] + above_db) / 10)
    report, sync = channel(name, SNR_DB[name] + above_db).count()
    by_rail = (1 - order**-0.5) * special.erfc(np.sqrt(1.5 * snr / (order - 1)))
    assert (report.ber_basis, sync, report.bits) == ("estimated", None, None)
    assert report.ber == pytest.approx(square_qam_ber(order, snr), rel=1e-4)
    assert report.ser == pytest.approx(by_rail * (2 - by_rail), rel=1e-4)


@pytest.mark.parametrize("snr_db", [5.3, 12.6, 20.5])
def test_8psk_has_craigs_ser(channel, snr_db):
    exponent = 10 ** (snr_db / 10) * np.sin(np.pi / 8) ** 2
    ser = integrate.quad(lambda angle: np.exp(-exponent / np.sin(angle) ** 2), 0, 7 * np.pi / 8)[0] / np.pi
    assert channel("8PSK", snr_db).count()[0].ser == pytest.approx(ser, rel=0.005)


@pytest.mark.parametrize("snr_db", [0, 6, 10])
def test_qpsks_gmi_is_twice_the_binary_capacity(channel, snr_db):
    snr = 10 ** (snr_db / 10)
    lack = stats.norm(2 * snr, 2 * snr**0.5).expect(lambda llr: np.logaddexp(0, -llr)) / np.log(2)
    assert channel("QPSK", snr_db).count()[0].gmi_bits == pytest.approx(2 - 2 * lack, abs=1e-3)


@pytest.mark.parametrize("snr_db", [8, 25, 60])
def test_qpsks_q_is_its_snr(channel, snr_db):
    report, _ = channel("QPSK", snr_db).count()
    assert report.q_db == pytest.approx(snr_db, abs=1e-3) and report.ber > 0
    assert report.fec_margin_db["HD-FEC"] == pytest.approx(snr_db - 8.53, abs=0.01)


@pytest.mark.parametrize("name", [*SNR_DB, "PS-16QAM", "PS-64QAM"])
def test_counts_agree_with_theory(channel, name):
    points = CONSTELLATIONS[name]
    shaping = shaped_to(points, np.log2(len(points)) - 0.6) if name not in SNR_DB else None
    link = channel(name, SNR_DB.get(name) or SNR_DB[name[3:]] - 2, shaping)
    sent = link.draw(2, 32768)
    (counted, _), (estimated, _) = link.count(link.noisy(sent), sent), link.count()
    assert (counted.ber_basis, counted.bits, counted.cycle_slips) == (
        "counted",
        65536 * np.log2(len(points)),
        0,
    )
    for key in ("ber", "ser"):
        assert counted[key] == pytest.approx(estimated[key], rel=4 / (65536 * estimated.ser) ** 0.5)
    assert counted.gmi_bits == pytest.approx(estimated.gmi_bits, abs=0.02)
    assert counted.ngmi == pytest.approx(estimated.ngmi, abs=0.006)
    assert counted.reference_snr_db == pytest.approx(-10 * np.log10(link.model.noise), abs=0.06)
    assert not counted.warnings and json.dumps(counted.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("name", "order", "kind"), [("16QAM", 16, "qam"), ("64QAM", 64, "qam"), ("8PSK", 8, "psk")]
)
def test_opticommpy_agrees_on_the_same_symbols(channel, name, order, kind):
    metrics = pytest.importorskip("optic.comm.metrics", reason="OptiCommPy is not installed")
    link = channel(name, SNR_DB[name])
    sent = link.draw(8192)
    received = link.noisy(sent)
    report, _ = link.count(received, sent)
    ber, ser, _ = metrics.fastBERcalc(received.copy(), sent.copy(), order, kind)
    gmi, ngmi = metrics.monteCarloGMI(received.copy(), sent.copy(), order, kind)
    # It scales the noisy symbols to unit power, which moves the thresholds a little.
    assert (report.ber, report.ser) == pytest.approx((ber[0], ser[0]), rel=0.04)
    assert (report.gmi_bits, report.ngmi) == pytest.approx((gmi[0], ngmi[0]), abs=0.01)


def test_no_errors_give_a_bound_and_no_q(channel):
    link = channel("QPSK", 25)
    sent = link.draw(5000)
    report, _ = link.count(link.noisy(sent), sent)
    assert (report.ber, report.ber_low, report.q_db) == (0, 0, None)
    assert report.ber_high == pytest.approx(3 / 10000, rel=0.01)
    assert "above 10.7 dB" in report.unmeasured["q_db"]
    assert report.fec_margin_db.keys() == {"HD-FEC", "C-FEC", "oFEC"}  # too few bits to prove KP4


def test_the_interval_is_scipys():
    assert theory.ber_interval(7, 10**5) == pytest.approx(
        tuple(stats.binomtest(7, 10**5).proportion_ci()), rel=1e-6
    )


@pytest.mark.parametrize(("name", "ratio"), [("QPSK", 1), ("16QAM", 1.342), ("64QAM", 1.528)])
def test_peak_evm(channel, name, ratio):
    assert channel(name, 20).count()[0].evm_peak_percent == pytest.approx(10 / ratio, rel=1e-3)


@pytest.mark.parametrize("name", SNR_DB)
def test_neighbours_differ_in_few_bits(name):
    points = CONSTELLATIONS[name]
    labels, distances = gray_labels(points), np.abs(points[:, None] - points)
    are_neighbours = np.isclose(distances, distances[distances > 0].min())
    differing = np.bitwise_count(labels[:, None] ^ labels) * are_neighbours
    # The crosses' Gray penalties are those of Smith, IEEE Transactions on Communications 23 (1975).
    penalty = {"8QAM": 1.25, "32QAM": 7 / 6, "128QAM": 1.065}.get(name, 1)
    assert sorted(labels) == list(range(len(points)))
    assert np.mean(differing.sum(axis=1) / are_neighbours.sum(axis=1)) == pytest.approx(penalty, abs=0.001)


def test_a_users_rings_get_bits_whatever_their_order(channel):
    points = np.concatenate([psk(4) * np.exp(0.25j * np.pi), 2.6 * psk(12) * np.exp(1j * np.pi / 12)])
    assert np.array_equal(gray_labels(points[::-1]), gray_labels(points)[::-1])
    report, _ = channel("custom", 16, points=points).count()
    assert report.ber < 1.3 * report.ser / 4


def test_points_that_carry_no_whole_bits_have_only_an_ser(channel):
    link = channel("custom", 9, points=psk(6))
    sent = link.draw(20000)
    (counted, _), (estimated, _) = link.count(link.noisy(sent) * psk(6)[1], sent), link.count()
    assert counted.ser == pytest.approx(estimated.ser, rel=0.1)
    assert counted.ber is estimated.ber is None and "6 points" in counted.unmeasured["ber"]
