"""Finding the reference in the record, and refusing one that is not there."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analyzer.counting.gray import gray_labels
from analyzer.prbs import PRBS_TAPS, prbs
from sim_backend.link import Link
from sim_backend.transmitter import draw_symbols


def prbs_symbols(name, pattern, count=8192):
    return draw_symbols(Link(format=name, data=pattern), count, np.random.default_rng(3)).astype(complex)


def assert_no_sync(report, sync):
    assert (report.ber, report.ser, report.gmi_bits, report.ber_basis, sync) == (None,) * 5
    assert report.pattern_sync.startswith("no pattern sync") and report.warnings == [report.unmeasured["ber"]]


@given(st.integers(-2500, 2499), st.integers(0, 3), st.integers(0, 3), st.booleans(), st.booleans())
def test_delay_turn_conjugation_and_swap_are_found(channel, delay, x_turns, y_turns, conjugated, swapped):
    link = channel("16QAM", 13)
    frame = link.draw(2, 5000)
    plain = link.noisy(np.tile(np.roll(frame, delay, axis=1), 2))
    received = (plain.conj() if conjugated else plain)[:: -1 if swapped else 1] * 1j ** np.array(
        [[x_turns], [y_turns]]
    )
    report, sync = link.count(received, 300 * frame.T)
    assert [(each.polarization, each.turn_deg / 90, each.conjugated) for each in sync.matches] == [
        (swapped, x_turns, conjugated),
        (not swapped, y_turns, conjugated),
    ]
    assert f"delay {delay} " in report.pattern_sync and report.bits >= 8 * (10000 - 64)
    assert report.ber == pytest.approx(link.count()[0].ber, rel=0.12) and report.cycle_slips == 0


@pytest.mark.parametrize("lag", [1, -3, 1700])
@pytest.mark.parametrize("turn", [1, 1j])
def test_each_rail_has_its_own_delay(channel, lag, turn):
    link = channel("64QAM", 35)
    frame = link.draw(6000)
    report, _ = link.count(link.noisy(np.tile(frame.real + 1j * np.roll(frame.imag, lag), 2)) * turn, frame)
    assert report.bit_errors == 0 and report.bits > 6 * 11900
    assert f"Q rail {abs(lag)} {'later' if lag > 0 else 'earlier'}" in report.pattern_sync


@pytest.mark.parametrize(("name", "order"), [("BPSK", 2), ("QPSK", 4), ("8PSK", 8), ("32QAM", 4)])
@pytest.mark.parametrize("is_prbs", [False, True])
def test_cycle_slips_are_counted_and_cost_no_bits(channel, name, order, is_prbs):
    link, sent = channel(name, 30), prbs_symbols(name, "prbs23")[0]
    steps = np.zeros(len(sent))
    steps[[900, 4001, 4500, 7000]] = [1, 1, -1, 1]
    received = link.noisy(sent) * np.exp(2j * np.pi * np.cumsum(steps) / order)
    report, _ = link.count(received, "prbs23" if is_prbs else sent)
    assert (report.cycle_slips, report.bit_errors) == (4, 0) and report.bits == 8192 * np.log2(
        len(link.points)
    )


def test_a_part_of_a_frame_is_found_in_every_frame(channel):
    link = channel("QPSK", 25)
    record = np.tile(link.draw(3000), 5)
    report, _ = link.count(link.noisy(record), record[700:1700])
    assert (report.bit_errors, report.bits, report.warnings) == (0, 2 * 5000, [])


@pytest.mark.parametrize("period", [31, 127, 1024])
def test_a_short_pattern_repeats(channel, period):
    link = channel("QPSK", 7)
    pattern = link.draw(period)
    report, _ = link.count(link.noisy(np.resize(pattern, 20005)[5:]), pattern)
    assert report.bits > 39700 and report.ber == pytest.approx(link.count()[0].ber, rel=0.15)


def test_headers_and_gaps_are_left_out(channel):
    link = channel("QPSK", 25)
    header = 0.78 * link.points[np.arange(512) // 8 % 2 * 3]
    frame = np.concatenate([np.zeros(100), header, np.zeros(100), link.draw(4000)])
    record = np.tile(frame, 3)[1000:]
    kept = np.flatnonzero(record)
    report, _ = link.count(link.noisy(record[kept]), frame, positions=kept)
    assert (report.bit_errors, report.bits) == (0, 2 * (12000 - 288))


@pytest.mark.parametrize("is_prbs", [False, True])
def test_a_burst_counts_and_a_dropped_symbol_does_not(channel, is_prbs):
    link, sent = channel("QPSK", 25), prbs_symbols("QPSK", "prbs31", 16384)[0]
    reference, hit = "prbs31" if is_prbs else sent, sent.copy()
    hit[3000:4000] = link.draw(1000)
    report, _ = link.count(link.noisy(hit), reference)
    assert report.bit_errors == np.count_nonzero(hit.view(float) * sent.view(float) < 0)
    assert report.cycle_slips == 0 and "bursts" in report.warnings[0]
    report, _ = link.count(link.noisy(np.delete(sent, 9000)), reference)
    assert report.bit_errors == 0 and report.bits > 2 * 16200


def test_a_burst_spoils_no_other_symbol(channel):
    link = channel("64QAM", 32)
    sent = link.draw(10000)
    hit = np.concatenate([sent[:4000], link.draw(1500), sent[5500:]])
    assert link.count(link.noisy(hit), sent)[0].ser == np.mean(hit != sent)


def test_a_prbs_that_starts_again_is_followed(channel):
    link = channel("16QAM", 30)
    report, _ = link.count(link.noisy(np.tile(prbs_symbols("16QAM", "prbs31", 3000)[0], 8)), "prbs31")
    assert report.bit_errors == 0 and report.bits > 4 * 23500


@pytest.mark.parametrize("is_prbs", [False, True])
def test_a_clock_that_slips_and_returns_costs_no_bits(channel, is_prbs):
    link, sent = channel("QPSK", 25), prbs_symbols("QPSK", "prbs15")[0]
    received = np.concatenate([sent[:3000], sent[3001:4501], sent[4500:]])
    report, _ = link.count(link.noisy(received), "prbs15" if is_prbs else sent)
    assert report.bit_errors == 0 and report.bits > 2 * 8000


def test_frames_that_only_share_the_header_are_passed_over(channel):
    link = channel("16QAM", 30)
    frames = np.hstack([np.tile(link.draw(512), (5, 1)), link.draw(5, 4000)])
    report, _ = link.count(link.noisy(frames.ravel()), frames[2])
    assert (report.bit_errors, report.bits, report.warnings) == (0, 4 * 4512, [])


@pytest.mark.parametrize("period", [127, 4096])
def test_one_rails_pattern_serves_all_four(channel, period):
    link = channel("16QAM", 30)
    levels = link.draw(period).real
    rails = np.array([np.resize(np.roll(levels, delay), 30000) for delay in (3, 40, 71, 99)])
    report, _ = link.count(link.noisy(rails[::2] + 1j * rails[1::2]), levels)
    assert report.bit_errors == 0 and report.bits > 0.97 * 8 * 30000


def test_one_polarization_on_both_outputs_is_told(channel):
    link = channel("QPSK", 25)
    sent = link.draw(2, 3000)
    assert "the same sent one" in link.count(link.noisy(sent[[1, 1]]), sent)[0].warnings[0]


def test_a_constellation_that_the_wiring_mirrored_is_counted(channel):
    pinwheel = np.concatenate([1j ** np.arange(4), 2.2 * np.exp(0.4j) * 1j ** np.arange(4)])
    link = channel("custom", 28, points=pinwheel.conj())
    received = link.draw(3000)
    report, sync = link.count(link.noisy(received), received.conj(), pinwheel)
    assert (report.bit_errors, report.bits, sync.matches[0].conjugated) == (0, 9000, True)


def test_an_end_that_is_other_data_is_left_out_and_told(channel):
    link = channel("16QAM", 30)
    sent = link.draw(10000)
    report, _ = link.count(link.noisy(np.append(sent[:8000], link.draw(2000))), sent)
    assert report.bit_errors == 0 and "sync was lost" in report.warnings[0]


def test_a_delayed_copy_cannot_name_the_polarization(channel):
    link = channel("QPSK", 25)
    x = link.draw(5000)
    sent = np.stack([x, np.roll(x, 300)])
    for reference in (x, sent):
        report, sync = link.count(link.noisy(sent), reference)
        assert report.bits > 19900 and [each.polarization for each in sync.matches] == [None, None]


def test_one_sent_polarization_counts_one(channel):
    link = channel("QPSK", 25)
    sent = link.draw(2, 5000)
    report, sync = link.count(link.noisy(sent), sent[1])
    assert report.bits == 10000 and sync.matches[0] is None and "X: no pattern sync" in report.warnings[0]


@pytest.mark.parametrize("name", ["QPSK", "8PSK"])
def test_a_reference_may_lie_at_another_angle(channel, name):
    link = channel(name, 28)
    sent = link.draw(3000)
    report, sync = link.count(link.noisy(sent), sent * np.exp(1j * np.pi / len(link.points)))
    assert report.bit_errors == 0 and sync.matches[0].turn_deg % 90


@pytest.mark.parametrize("name", ["BPSK", "QPSK", "8PSK", "16QAM", "64QAM"])
def test_other_data_never_sync(channel, name):
    link = channel(name, 20)
    sent = link.draw(2, 8192)
    other, same_header = link.draw(2, 8192), np.hstack([sent[:, :1500], link.draw(2, 6692)])
    for reference in (other, same_header, other[0, :64], "prbs7", "prbs31", link.noisy(0 * sent)):
        assert_no_sync(*link.count(link.noisy(sent), reference))


def test_right_signs_alone_do_not_sync(channel):
    link = channel("16QAM", 25)
    sent, other = link.draw(2, 8192)
    signs_only = np.copysign(other.view(float), sent.view(float)).view(complex)
    assert_no_sync(*link.count(link.noisy(sent), signs_only))


def test_another_format_or_prbs_does_not_sync(channel):
    link = channel("16QAM", 25)
    received = link.noisy(prbs_symbols("16QAM", "prbs15"))
    for reference in ("prbs23", prbs_symbols("64QAM", "prbs15"), prbs_symbols("QPSK", "prbs15")):
        assert_no_sync(*link.count(received, reference))


@pytest.mark.parametrize(
    ("name", "snr_db", "pattern"),
    [
        *(("16QAM", 11, pattern) for pattern in PRBS_TAPS),
        ("BPSK", 2, "prbs31"), ("QPSK", 4, "prbs31"), ("8PSK", 10, "prbs15"), ("8QAM", 9, "prbs15"),
        ("8QAM-rect", 9, "prbs15"), ("32QAM", 14, "prbs23"), ("64QAM", 16, "prbs31"), ("128QAM", 20, "prbs15"),
        ("256QAM", 23, "prbs31"),
    ],
)  # fmt: skip
def test_a_prbs_counts_what_its_symbols_count(channel, name, snr_db, pattern):
    link, sent = channel(name, snr_db), prbs_symbols(name, pattern)
    received = -link.noisy(sent).conj()
    (by_name, sync), (by_symbols, _) = link.count(received, pattern.upper()), link.count(received, sent)
    assert (by_name.bit_errors, by_name.bits) == (by_symbols.bit_errors, by_symbols.bits)
    assert by_name.ber > 0.01 and sync.matches[0].conjugated is None


@pytest.mark.parametrize(("name", "width"), [("16QAM", 4), ("32QAM", 5), ("64QAM", 6)])
@pytest.mark.parametrize("direction", [1, -1])
def test_one_stream_dealt_out_to_the_symbols(channel, name, width, direction):
    link = channel(name, 35)
    bits = 1 - prbs("prbs15", 2 * width * 4000, link.rng)[::direction]
    sent = link.points[np.argsort(gray_labels(link.points))][
        bits.reshape(-1, width) @ (1 << np.arange(width))
    ]
    for received in (sent, sent.reshape(-1, 2).T):
        report, _ = link.count(1j * link.noisy(received), "prbs15")
        assert (report.bit_errors, report.bits) == (0, len(bits))


def test_a_prbs_cannot_say_which_rail_is_i(channel):
    """With its rails exchanged or one inverted, the signal is as good a PRBS on each lane as it was."""
    link, sent = channel("16QAM", 30), prbs_symbols("16QAM", "prbs15")
    for mirrored in (1j * sent.conj(), sent.conj()):
        lanes = gray_labels(link.points)[np.abs(mirrored[0, :, None] - link.points).argmin(axis=1)]
        assert set((lanes[15:] ^ lanes[1:-14] ^ lanes[:-15]).tolist()) in ({0}, {2})
        report, sync = link.count(link.noisy(mirrored), "prbs15")
        assert (report.bit_errors, sync.matches[0].turn_deg, sync.matches[0].conjugated) == (
            0,
            None,
            None,
        )


def test_the_users_bit_mapping_is_used(channel):
    link = channel("16QAM", 14)
    natural = np.sort(link.points)  # as from the two bits of a converter on each rail
    sent = natural[prbs("prbs15", 4 * 30000, link.rng).reshape(-1, 4) @ [8, 4, 2, 1]]
    received = link.noisy(sent)
    gray, mapped, by_name = (
        link.count(received, *each)[0] for each in ((sent,), (sent, 3 * natural), ("prbs15", natural))
    )
    # One boundary of three costs two bits.
    assert mapped.ber == pytest.approx(gray.ber * 4 / 3, rel=0.04) and mapped.gmi_bits < gray.gmi_bits
    assert (mapped.ser, mapped.bit_errors) == (gray.ser, by_name.bit_errors)
    assert_no_sync(*link.count(received, sent, natural[:4]))
