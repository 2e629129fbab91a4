"""References and bit mappings as users save them, and errors counted through the whole receiver."""

import numpy as np
import pytest
from scipy import io

import analyzer
from analyzer import InputError
from analyzer.counting import load_reference
from analyzer.modulation import CONSTELLATIONS
from sim_backend.link import Link
from sim_backend.simulate import simulate

SENT = np.random.default_rng(0).choice([-3, -1, 1, 3], (2, 600, 2)).astype(float).view(complex)[..., 0]


def test_symbols_read_alike_from_every_kind_of_file(tmp_path):
    np.save(tmp_path / "rows.npy", SENT)
    np.savez(tmp_path / "shot.npz", samples=np.ones((2, 2000), complex), sent_symbols=SENT)
    io.savemat(tmp_path / "both.mat", {"rx": 2 * SENT, "tx": SENT.T})
    np.savetxt(
        tmp_path / "rails.csv", SENT.T.copy().view(float), "%d", ";", header="XI;XQ;YI;YQ", comments=""
    )
    for name in ("rows.npy", "shot.npz", "both.mat:tx", "rails.csv"):
        assert np.array_equal(load_reference(tmp_path / name).symbols, SENT), name
    assert np.array_equal(load_reference(f"{tmp_path / 'both.mat'}:tx:2").symbols, SENT[1:])
    with pytest.raises(InputError, match=r"rx .*tx .*FILE:NAME"):
        load_reference(tmp_path / "both.mat")


def test_a_changed_file_is_read_again(tmp_path):
    for sent in (SENT, SENT[:1]):
        np.save(tmp_path / "sent.npy", sent)
        assert np.array_equal(load_reference(tmp_path / "sent.npy").symbols, sent)


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        ("prbs16", "choose from prbs7"),
        (SENT[0, :8], "too short"),
        (np.arange(100) % 2, "bits or point numbers"),
        (np.zeros(100, complex), "one value"),
        (np.full(100, np.nan), "NaN"),
    ],
)
def test_a_bad_reference_says_why(reference, words):
    with pytest.raises(InputError, match=words):
        load_reference(reference)


@pytest.mark.parametrize(
    "text",
    [
        "bits,i,q\n00,1,1\n01,-1,1\n11,-1,-1\n10,1,-1\n",
        "Our mapping\r\nQ;I;Bits\r\n1,0;1,0;0\r\n1,0;-1,0;1\r\n-1,0;1,0;10\r\n-1,0;-1,0;11\r\n",
        "1,1\n-1,1\n1,-1\n-1,-1\n",
        "1+1i\n-1+1i\n1-1i\n-1-1i\n",
    ],
)
def test_a_bit_mapping_is_a_table_or_points_in_order(text, tmp_path):
    (tmp_path / "map.csv").write_text(text, newline="")
    assert load_reference("PRBS-7", tmp_path / "map.csv").mapping.tolist() == [
        1 + 1j,
        -1 + 1j,
        1 - 1j,
        -1 - 1j,
    ]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("0,1,0\n2,-1,0", "line 3: bits is '2'"),
        ("0,1,0\n0,-1,0", "listed twice"),
        ("00,1,0\n11,-1,0", "no row has the bits 01"),
        ("0,1,0\n1,1,0", "1 of them different"),
    ],
)
def test_a_bad_bit_mapping_says_why(rows, words, tmp_path):
    (tmp_path / "map.csv").write_text(f"bits,i,q\n{rows}\n")
    with pytest.raises(InputError, match=words):
        load_reference("prbs7", tmp_path / "map.csv")


@pytest.mark.parametrize(("name", "osnr_db"), [("QPSK", 12), ("32QAM", 21)])
def test_a_simulated_link_counts_what_its_snr_predicts(name, osnr_db):
    shot = simulate(Link(format=name, osnr_db=osnr_db, data="prbs31", symbol_count=16384))
    estimated, by_name, by_symbols = (
        analyzer.analyze(shot.capture, reference=each) for each in (None, "prbs31", shot.sent)
    )
    assert by_name.bit_errors == by_symbols.bit_errors
    assert by_name.bits == 2 * by_name.symbol_count * np.log2(len(CONSTELLATIONS[name]))
    assert by_name.ber == pytest.approx(estimated.ber, rel=0.15)


def test_a_real_scopes_qpsk_syncs_to_its_frame(shared_data):
    capture = analyzer.read(shared_data / "measured/coherent_qpsk.mat")
    report = analyzer.analyze(
        capture, sample_rate=12.5e9, reference=shared_data / "measured/coherent_qpsk_sent.mat"
    )
    assert report.ber_high < 1e-4 and report.bits > 180_000 and "conjugated" in report.pattern_sync


def test_measured_64qam_against_what_was_sent(shared_data):
    path = shared_data / "measured/symbols_64qam.mat"
    report = analyzer.analyze(
        analyzer.read(path, "Srx"), symbols=True, reference=f"{path}:Stx", bit_mapping=f"{path}:IQmap"
    )
    assert report.reference_snr_db > 16.4 and report.bits == 6 * 179198
