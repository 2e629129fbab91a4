import json

import numpy as np
import pytest
from matplotlib import style
from matplotlib.figure import Figure
from PIL import Image
from typer.testing import CliRunner

from analyzer.errors import InputError
from analyzer.modulation import CONSTELLATIONS, grid, maxwell_boltzmann, psk, unit_power
from analyzer.pictures.reading import analyze_picture
from analyzer.render import picture
from app import cli
from benchmarks.pictures import draw, noisy


def symbols_of(points, snr_db, count=4000, probabilities=None):
    points = CONSTELLATIONS[points] if isinstance(points, str) else points
    return noisy(points, snr_db, count, np.random.default_rng(0), probabilities)


def plotted(path, symbols, look="default", colours=None):
    with style.context(look):
        figure = Figure((4, 3))
        axes = figure.subplots()
        if colours:
            figure.colorbar(axes.hist2d(symbols.real, symbols.imag, 90, cmap=colours)[3])
        else:
            axes.plot(symbols.real, symbols.imag, ".", markersize=1)
            axes.grid(True)
        axes.set(title="Run 8", xlabel="I", ylabel="Q")
        figure.savefig(path, dpi=80)
    return path


def own(path, name, snr_db):
    picture(unit_power(symbols_of(name, snr_db, 16000))[None].astype(np.complex64), "a caption").save(path)
    return path


@pytest.mark.parametrize(
    ("name", "snr_db", "look", "colours", "suffix"),
    [
        ("QPSK", 14, "default", None, "png"),
        ("8PSK", 20, "dark_background", None, "jpg"),
        ("8QAM", 18, "ggplot", None, "png"),
        ("16QAM", 16, "default", "jet", "jpg"),
        ("32QAM", 24, "dark_background", "viridis", "png"),
        ("64QAM", 30, "classic", None, "png"),
    ],
)
def test_another_tools_picture_gives_its_format_and_no_snr(tmp_path, name, snr_db, look, colours, suffix):
    report = analyze_picture(plotted(tmp_path / f"a.{suffix}", symbols_of(name, snr_db), look, colours))
    assert (report.status, report.format, report.snr_db, report.osnr_db) == ("ok", name, None, None)
    assert "no SNR" in report.warnings[0]


@pytest.mark.parametrize(("name", "snr_db"), [("QPSK", 10), ("16QAM", 24)])
def test_our_own_picture_gives_its_snr_too(tmp_path, name, snr_db):
    report = analyze_picture(own(tmp_path / "a.png", name, snr_db))
    assert (report.format, report.osnr_db) == (name, None)
    assert report.snr_db == pytest.approx(snr_db, abs=0.3)


@pytest.mark.parametrize(("file", "snr_db"), [("sharper-than-the-spot.png", 35), ("compressed.jpg", 20)])
def test_our_own_picture_gives_no_snr_where_it_does_not_hold_one(tmp_path, file, snr_db):
    report = analyze_picture(own(tmp_path / file, "16QAM", snr_db))
    assert (report.format, report.snr_db) == ("16QAM", None)


@pytest.mark.parametrize(
    "symbols",
    [
        symbols_of("16QAM", 8),
        symbols_of(psk(16), 28),
        symbols_of(grid(6, 6), 28),
        symbols_of("16QAM", 22, probabilities=maxwell_boltzmann(grid(4, 4), 2.5)),
    ],
    ids=["blurred", "16PSK", "36QAM", "shaped"],
)
def test_part_of_another_constellation_is_not_taken_for_a_format(tmp_path, symbols):
    report = analyze_picture(plotted(tmp_path / "a.png", symbols))
    assert (report.status, report.format) == ("unknown_format", None)


@pytest.mark.parametrize("kind", ["eye", "panels", "text"])
def test_a_picture_of_something_else_is_refused(tmp_path, kind):
    draw(tmp_path / "a.png", kind, np.random.default_rng(1))
    report = analyze_picture(tmp_path / "a.png")
    assert report.format is None and "no constellation" in report.reason


@pytest.mark.parametrize(("side", "least"), [(2, 10), (4, 0), (4, 10)])
def test_a_table_of_small_numbers_is_refused(tmp_path, side, least):
    figure, rng = Figure((4, 4)), np.random.default_rng(0)
    for place in np.ndindex(side, side):
        figure.text(*np.add(place, 1) / (side + 1), rng.integers(least, 10 * least + 10), ha="center")
    figure.savefig(tmp_path / "a.png")
    assert "no constellation" in analyze_picture(tmp_path / "a.png").reason


@pytest.mark.parametrize("marker", "ox")
def test_a_marker_on_each_point_is_no_print(tmp_path, marker):
    figure, points = Figure((4, 4)), CONSTELLATIONS["16QAM"]
    figure.subplots().plot(points.real, points.imag, marker, fillstyle="none")
    figure.axes[0].margins(0.2)
    figure.savefig(tmp_path / "a.png")
    assert analyze_picture(tmp_path / "a.png").format == "16QAM"


def test_patches_of_light_that_run_off_the_edges_are_not_qpsk(tmp_path):
    rows, columns = np.indices((160, 160))
    light = sum(np.exp(-((rows - y) ** 2 + (columns - x) ** 2) / 800) for y in (8, 152) for x in (30, 130))
    Image.fromarray((200 * light).astype(np.uint8)).save(tmp_path / "a.png")
    assert analyze_picture(tmp_path / "a.png").format is None


def test_a_format_that_is_given_is_checked(tmp_path):
    report = analyze_picture(plotted(tmp_path / "a.png", symbols_of("QPSK", 20)), "16qam")
    assert report.format is None and "QPSK, not the 16QAM" in report.reason


def test_bad_files_are_refused_by_name(tmp_path):
    whole = own(tmp_path / "whole.png", "QPSK", 20).read_bytes()
    (tmp_path / "cut.png").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "text.jpg").write_text("hello")
    Image.new("1", (8000, 6000)).save(tmp_path / "huge.png")
    Image.new("L", (8, 8)).save(tmp_path / "icon.png")
    causes = {"cut.png": "damaged", "text.jpg": "not a PNG", "huge.png": "limit", "icon.png": "too small"}
    for name, cause in (causes | {"absent.png": "no such file"}).items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            analyze_picture(tmp_path / name)


def test_the_command_takes_pictures_by_name_or_glob_and_not_from_a_folder(tmp_path):
    plotted(tmp_path / "shot.PNG", symbols_of("QPSK", 20))
    Image.new("RGB", (200, 200), "white").save(tmp_path / "blank.png")
    paths = [str(tmp_path / "shot.PNG"), str(tmp_path / "*.png")]
    result = CliRunner().invoke(cli, ["analyze", *paths, "--json", "-j", "1"], catch_exceptions=False)
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    assert [(row["status"], row["format"]) for row in rows] == [("ok", "QPSK"), ("unknown_format", None)]
    assert "no file of a known kind" in CliRunner().invoke(cli, ["analyze", str(tmp_path)]).stderr
