"""Waveforms, spectra and tables in text, as instruments write them and people save them."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import analyzer
from analyzer import InputError
from analyzer.files import open_record, text_numbers
from analyzer.files.table import read_table
from analyzer.files.yokogawa import read_traces

RAILS = np.random.default_rng(0).normal(size=(4, 300)).round(4)
FIELD = RAILS[0::2] + 1j * RAILS[1::2]
TIMES_S = (np.arange(300) - 100) / 256e9


def rows(*columns, style="{:.7e}", between=","):
    return "".join(between.join(map(style.format, row)) + "\n" for row in zip(*columns, strict=True))


def semicolons(text):
    return re.sub(r"(\d)\.(\d)", r"\1,\2", text.replace(",", ";"))


def padded(text):
    width = max(line.count(",") for line in text.splitlines()) + 1
    return "".join(line + "," * (width - line.count(",")) + "\n" for line in text.splitlines())


SAVINGS = {
    "semicolons": semicolons,
    "bars": lambda text: text.replace(",", "|"),
    "tabs": lambda text: text.replace(",", "\t"),
    "tabs and decimal commas": lambda text: semicolons(text).replace(";", "\t"),
    "quoted decimal commas": lambda text: re.sub(r"[^;\n]+", r'"\g<0>"', semicolons(text)).replace(";", ","),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "a title": lambda text: "Bench 2, Tuesday; J. Müller\n2024\n\n" + text,
    "empty rows": lambda text: re.sub(r"((?:.*\n){7})", r"\1\n", text) + "\n\n",
    "rows of commas": lambda text: text + ",,,,\n" * 3,
    "upper case": str.upper,
    "lower case": str.lower,
    "a mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "a spreadsheet": lambda text: padded(text.replace('"', "")),
    "no last line break": str.rstrip,
}
TEK_HEADER = (
    "Model,MSO64\nWaveform Type,ANALOG\nHorizontal Units,s\nSample Interval,3.90625e-12\nRecord Length,300\n"
)
SIDE = ["Record Length,300,Points", "Sample Interval,3.90625e-12,s", ",,", "Source,CH{},"] + [",,"] * 296
WAVEFORMS = {
    "plain": "Time,YI,YQ,XI,XQ\n" + rows(TIMES_S, *RAILS[2:], *RAILS[:2]),
    "bare": rows(TIMES_S, *RAILS),
    "in ns": "time (ns),CH1 (V),CH2 (V),CH3 (V),CH4 (V)\n" + rows(TIMES_S * 1e9, *RAILS),
    "tektronix": TEK_HEADER + "\nTIME,CH1,CH2,CH3,CH4\n" + rows(TIMES_S, *RAILS),
    "tektronix, beside": "".join(
        ",,".join(f"{side.format(number + 1)},{time:.7e},{RAILS[number, at]}" for number in range(4)) + "\n"
        for at, (side, time) in enumerate(zip(SIDE, TIMES_S, strict=True))
    ),
}


def read(tmp_path, text, name="a.csv"):
    (tmp_path / name).write_bytes(text.encode())
    return analyzer.read(tmp_path / name)


@pytest.mark.parametrize("saving", SAVINGS)
def test_waveforms_as_people_save_them(tmp_path, saving):
    for name, text in WAVEFORMS.items():
        capture = read(tmp_path, SAVINGS[saving](text))
        np.testing.assert_allclose(capture.samples, FIELD, atol=1e-6, err_msg=name)
        assert capture.sample_rate_hz == pytest.approx(256e9, rel=1e-7), name


@pytest.mark.parametrize(
    ("text", "rate_hz"),
    [
        (rows(*RAILS[:2], between=" "), None),
        (rows(*RAILS[:2], style="{:16.7e}", between=""), None),
        ("# I Q\n" + rows(*RAILS[:2], between=" "), None),
        (rows(FIELD[0], style=" ({:.6e})"), None),
        (rows(FIELD[0], style="{:.5f}").replace("j", "i"), None),
        ("0,1\n" + rows(*RAILS[:2]), None),
        (",Q,I\n" + rows(range(300), RAILS[1], RAILS[0], style="{}"), None),
        (
            "InputZoom\tTRUE\nXDelta\t1E-10\nXDomain\t2\nXUnit\tSec\nY\n" + rows(*RAILS[:2], between="\t"),
            1e10,
        ),
        ("I,Q,Time\n" + rows(*RAILS[:2], TIMES_S), 256e9),
        ("Note,Q,I\n" + rows(["run 1"] * 300, RAILS[1], RAILS[0], style="{}"), None),
        ("Sample rate,2e10\nI,Q\n" + rows(*RAILS[:2]), 2e10),
        (
            "x-axis,1,2\nsecond,Volt,Volt\n-4e-10,,\n"
            + rows(TIMES_S, *RAILS[:2], style="{:+E}")
            + "8e-10,,\n",
            256e9,
        ),
    ],
    ids=lambda value: str(value)[:12],
)
def test_other_tables_of_i_and_q(tmp_path, text, rate_hz):
    capture = read(tmp_path, text, "a.txt")
    np.testing.assert_allclose(capture.samples, FIELD[:1], atol=1e-6)
    assert capture.sample_rate_hz == (rate_hz and pytest.approx(rate_hz))


def test_a_short_list_of_points_may_have_a_column_of_notes(tmp_path):
    text = "name,i,q\n" + rows("abcdefgh", *RAILS[:2, :8], style="{}")
    np.testing.assert_allclose(read(tmp_path, text).samples, FIELD[:1, :8], atol=1e-6)


def test_one_column_with_decimal_commas_is_not_two_channels(tmp_path):
    np.testing.assert_allclose(
        read(tmp_path, semicolons(rows(RAILS[0], style="{}"))).samples, RAILS[:1], atol=1e-6
    )
    codes = np.rint(RAILS[:2] * 30).astype(int)
    np.testing.assert_array_equal(
        read(tmp_path, rows(*codes, style="{}")).samples[0], codes[0] + 1j * codes[1]
    )


@given(st.floats(1e9, 3e11), st.floats(-1, 1), st.integers(3, 8))
def test_the_rate_comes_from_the_whole_time_column(tmp_path_factory, rate_hz, start, digits):
    times_s = (np.arange(3000) + 3000 * start) / rate_hz
    text = "".join(f"{time:.{digits}e},{at % 7}\n" for at, time in enumerate(times_s))
    capture = read(tmp_path_factory.getbasetemp(), text)
    assert not capture.samples.imag.any()
    assert capture.sample_rate_hz == pytest.approx(rate_hz, rel=0.1**digits)


def test_a_header_rounded_by_a_spreadsheet_gives_way_to_the_times(tmp_path):
    text = WAVEFORMS["tektronix"].replace("3.90625e-12", "3.91E-12")
    assert read(tmp_path, text).sample_rate_hz == pytest.approx(256e9, rel=1e-7)
    assert read(tmp_path, text.replace("3.91E-12", "5E-12")).sample_rate_hz is None


def test_fastframe_rows_are_frames_and_clipped_samples_stay_clipped(tmp_path):
    volts = np.where(RAILS[:2] > 2, np.inf, RAILS[:2])
    (path := tmp_path / "a.csv").write_text(
        TEK_HEADER + "FastFrame Count,2\nTIME,CH1\n" + "".join(rows(TIMES_S, frame) for frame in volts)
    )
    for capture, frame in zip(open_record(path).captures(), volts, strict=True):
        np.testing.assert_allclose(capture.samples[0], np.minimum(frame, frame[frame <= 2].max()), atol=1e-6)


def with_line(number, new):
    lines = WAVEFORMS["plain"].splitlines(keepends=True)
    return "".join([*lines[: number - 1], new, *lines[number:]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (with_line(2, "-3.90625e-10,1,#N/A,1,1\n"), "line 2: '#N/A' is not a number"),
        (with_line(150, "0,1,overload,1,1\n"), "line 150: 'overload'"),
        (with_line(150, "0,1,,1,1\n"), "line 150 is not full"),
        (with_line(150, "0,1,1,1,1,1\n"), "line 150 has more cells"),
        (with_line(150, "#DIV/0!,1,1,1,1\n"), "line 150: '#DIV/0!'"),
        (rows(np.delete(np.arange(301), 150) * 1e-11, RAILS[0]), "rows are missing"),
        (with_line(150, ""), "rows are missing"),
        (with_line(301, "0,1,1,,\n"), "unequal length"),
        (WAVEFORMS["plain"][:-6], "ends within a number"),
        (WAVEFORMS["tektronix"].replace("Length,300", "Length,1e+09"), "claims 1000000000 rows"),
        (WAVEFORMS["tektronix"].replace("Units,s", "Units,Hz"), "spectrum"),
        (WAVEFORMS["tektronix"].replace("ANALOG", "DIGITAL"), "logic"),
        ("Frequency (Hz),Level\n" + rows(np.arange(300) * 1e7, RAILS[0]), "spectrum"),
        (rows(*RAILS[:3]), "3 channels"),
        ("I,Q\n" + rows(RAILS[0], style="{},"), "column Q holds no numbers"),
        ("CH1,CH2\nn/a,14\n" + rows(*(RAILS[:2] * 50), style="{:.0f}"), "line 2: 'n/a'"),
        (WAVEFORMS["tektronix, beside"].replace(str(RAILS[0, 0]), "n/a", 1), "line 1: 'n/a'"),
        (rows(*RAILS.T), "wrong shape"),
        (rows(*RAILS[:2], style="{}").replace(".", ","), "both columns and decimals"),
        (rows(*(RAILS[:2] * 2000), style="{:,.0f}", between=";"), "thousands separator"),
        (rows(*(RAILS[:2] * 2000), style="{:,.0f}", between=";").replace(",", "."), "thousands separator"),
        ("Notes on Tuesday\nnothing worked\n", "no table of numbers"),
        (WAVEFORMS["plain"].encode("utf-16-le").decode(), "UTF-8"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize("heading", ["", "I,Q\n"])
@pytest.mark.parametrize(
    "first",
    ["0.1x34,0.5678", "#N/A,0.5678", "#REF!,#REF!", "overload,0.5678", ",0.5678", "0.1234", "0.12340.5678"],
)
def test_a_damaged_first_row_is_no_heading(tmp_path, heading, first):
    with pytest.raises(InputError, match=f"line {1 + bool(heading)}"):
        read(tmp_path, f"{heading}{first}\n" + rows(*RAILS[:2], style="{:.4f}"))


@pytest.mark.parametrize(
    ("first", "style"), [("0.1x34", "{:.4f}"), ("#DIV/0!", "{:.4f}"), ("12x,34", "{0:.0f},{0:.0f}")]
)
def test_a_damaged_first_row_of_one_column_or_of_codes(tmp_path, first, style):
    with pytest.raises(InputError, match="line 1"):
        read(tmp_path, f"{first}\n" + rows(100 * RAILS[0], style=style))


@pytest.mark.parametrize(
    "above",
    [
        "Gain,0.5",
        "Averages,16",
        "Sample rate,2.0000e+10",
        "Step,1.2500e-11",
        "05.03.2024",
        "2024-03-05,14",
        "2.5GBd",
        "2024",
    ],
)
def test_a_title_or_setting_above_the_numbers_is_no_damaged_row(tmp_path, above):
    capture = read(tmp_path, f"{above}\n" + rows(*RAILS[:2], style="{:.4e}"))
    np.testing.assert_allclose(capture.samples, FIELD[:1], atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [with_line(9, "1e308,1,1,1,1\n"), "I" + " " * 60_000 + "\x0b,\n0.1,0.2,0.3\n" * 2, "1" * 60_000 + "x\n"],
    ids=["overflow", "spaces", "digits"],
)
def test_extreme_cells_give_one_short_line(tmp_path, text):
    with pytest.raises(InputError) as caught:
        read(tmp_path, text)
    assert str(caught.value).isprintable() and len(str(caught.value)) < 1000


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1549.50", "1594.50", "out of order"),
        ("1549.50,-50", "1549.50,5000", "level"),
        ("0.02", "nan", "resolution"),
    ],
)
def test_a_damaged_osa_trace_is_refused(tmp_path, old, new, cause):
    text = '"LSCL",10\n"RESLN",0.02\n"[TRACE DATA]"\n' + "".join(f"1549.{at:02},-50\n" for at in range(99))
    (path := tmp_path / "W0001.CSV").write_text(text.replace(old, new))
    with pytest.raises(InputError, match=f"damaged: .*{cause}"):
        read_traces(path)


def test_a_long_table_is_kept_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(text_numbers, "IN_MEMORY_TEXT_BYTES", 0)
    for text in (WAVEFORMS["plain"], WAVEFORMS["plain"] + ",\n"):
        np.testing.assert_allclose(read(tmp_path, text).samples, FIELD, atol=1e-6)


@pytest.mark.parametrize("saving", SAVINGS)
def test_osa_traces_as_people_save_them(tmp_path, saving):
    wavelength_nm, level_dbm = 1549 + np.arange(300) / 100, RAILS[0] - 50
    text = "70CSV\n// AQ6370 OPTICAL SPECTRUM ANALYZER //\n25\n"
    text += '"LSCL",10.0\n"RESLN",0.020\n"SMPL", 300\n"[TRACE DATA]"\n'
    text += rows(wavelength_nm, level_dbm, style="{:.4f}")
    text = text.replace('"', "") if "quoted" in saving else text
    (path := tmp_path / "W0001.CSV").write_bytes(SAVINGS[saving](text).encode())
    (trace,) = read_traces(path)
    np.testing.assert_allclose(
        [trace.wavelength_nm, 10 * np.log10(trace.power_mw)], [wavelength_nm, level_dbm]
    )
    assert trace.resolution_nm == 0.02


@pytest.mark.parametrize("saving", SAVINGS)
def test_named_tables_as_people_save_them(tmp_path, saving):
    text = "note,OSNR (dB),File\nfirst,18.25,a b.npz\n,-2,b.npz\n"
    (path := tmp_path / "table.csv").write_bytes(SAVINGS[saving](text).encode())
    table = read_table(path, ("file", "osnr_db"))
    assert [(row.text("file").lower(), row.number("osnr_db")) for row in table] == [
        ("a b.npz", 18.25),
        ("b.npz", -2),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,snr\na,1\n", "no row names the columns file, osnr_db"),
        ("file,osnr_db\na,18,5\n", "line 2 has 3 cells"),
        ("file,osnr_db\n\na,nan\n", "line 3: osnr_db is 'nan'"),
        ("file,osnr_db\na\n", "line 2: osnr_db is empty"),
        ("file,osnr_db,OSNR dB\na,1,2\n", "two columns"),
    ],
)
def test_a_bad_named_table_gives_its_line(tmp_path, text, cause):
    (path := tmp_path / "table.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        [row.number("osnr_db") for row in read_table(path, ("file", "osnr_db"))]
