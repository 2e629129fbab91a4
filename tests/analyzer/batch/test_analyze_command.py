"""`constel analyze`, on one file and on many."""

import base64
import csv
import io
import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

import analyzer
from analyzer.batch.job import Job
from benchmarks.scope_files import write_wfm
from sim_backend.link import Link
from sim_backend.simulate import simulate


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


def test_one_file_in_words_as_json_and_as_a_picture(constel, archive, shots):
    result = constel("analyze", "week/shot3.npz", "--plot", "a.png")
    assert (result.exit_code, result.stderr) == (0, "")
    assert re.search(r"Format +QPSK.*Symbol rate +32 GBd.*OSNR +>= 17\.\d dB", result.stdout, re.DOTALL)
    with Image.open("a.png") as picture:
        assert picture.size == (720, 720)
    (row,) = objects(constel("analyze", archive / "shot3.npz", "--json").stdout)
    assert row | analyzer.analyze(analyzer.read(archive / "shot3.npz")).to_dict() == row


def test_recovered_symbols_in_a_column(constel, archive):
    rng = np.random.default_rng(0)
    sent = np.exp(0.25j * np.pi * rng.integers(8, size=3000))
    noise = rng.normal(scale=np.sqrt(0.005), size=(3000, 2)) @ [1, 1j]
    np.savez("a.npz", both=np.c_[sent, 3j * (sent + noise)], other=sent)
    (row,) = objects(constel("analyze", "a.npz", "--symbols", "--variable", "both:2", "--json").stdout)
    assert (row["format"], row["snr_db"], row["osnr_db"]) == ("8PSK", pytest.approx(20, abs=0.4), None)


def test_the_sample_rate_can_be_given_and_a_conflict_is_told(constel, archive, shots):
    np.save("bare.npy", shots[0].samples)
    bare, stated = objects(
        constel("analyze", "bare.npy", "week/shot0.npz", "--sample-rate", "40 GS/s", "--json").stdout
    )
    assert bare["symbol_rate_hz"] == stated["symbol_rate_hz"] == pytest.approx(16e9, rel=1e-3)
    assert stated["warnings"] == [*bare["warnings"], "--sample-rate overrides the file's own 80 GS/s"]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("absent.npz", 1, "no such file"),
        ("bare.npy", 1, "sample rate is missing"),
        ("short.npy --sample-rate 1G", 1, "too short"),
        ("nan.npy --sample-rate 1G", 1, "NaN"),
        ("week --calibration absent.json", 1, "absent.json"),
        ("week --sample-rate fast", 2, "cannot read 'fast'"),
        ("week --sample-rate 80", 2, "write it like 80G"),
        ("week --skew 1,2,3", 2, "one or two"),
        ("week --profile absent.toml", 1, "absent.toml"),
        ("week --format 17QAM", 2, "unknown format"),
        ("week --plot week/shot1.npz", 2, "ends in .png"),
        ("week --report absent/a.html", 2, "no such folder"),
    ],
)
def test_bad_input_gets_one_line(constel, archive, arguments, status, cause):
    for name, samples in (("bare", np.ones(5000)), ("short", np.ones(100)), ("nan", np.full(5000, np.nan))):
        np.save(name, samples * 1j)
    result = constel("analyze", *arguments.split())
    assert (result.exit_code, result.stdout) == (status, "")
    assert cause in result.stderr and result.stderr.count("\n") == 1


def test_a_bad_file_is_one_row_and_noise_is_a_result(constel, archive):
    (archive / "shot2.npz").write_bytes((archive / "shot2.npz").read_bytes()[:5000])
    np.savez(
        archive / "shot4.npz", samples=np.random.default_rng(0).normal(size=(4, 9000)), sample_rate_hz=8e10
    )
    write_wfm(archive / "shot6.wfm", np.ones((30, 100), np.int16))
    result = constel("analyze", "week", "--json", "--plot", "a.png")
    rows = objects(result.stdout)
    assert [row["status"] == "ok" for row in rows] == [True, True, False, True, False, True, False]
    assert [at for at, row in enumerate(rows) if row["status"] == "error"] == [2, 6]
    assert "30 of 30 captures failed" in rows[6]["reason"]
    assert result.exit_code == 1
    assert sorted(path.name for path in archive.parent.glob("*.png")) == [
        f"a-000{n}.png" for n in (1, 2, 4, 6)
    ]
    assert constel("analyze", "week/shot4.npz").exit_code == 0


def test_frames_of_four_files_are_successive_captures(constel, archive, shots):
    fields = np.array([capture.samples for capture in shots[::5]])
    codes = np.rint(fields * 100 / abs(fields).max())
    for number, rail in enumerate(
        (codes[:, 0].real, codes[:, 0].imag, codes[:, 1].real, codes[:, 1].imag), 1
    ):
        write_wfm(archive.parent / f"shot7_Ch{number}.wfm", rail.astype(np.int16))
    rows = objects(constel("analyze", "*.wfm", "--json").stdout)
    assert [(row["source"], row["frame"], row["polarizations"]) for row in rows] == [
        ("shot7_Ch1.wfm", n, 2) for n in (0, 1)
    ]
    assert rows[1]["osnr_db"] - rows[0]["osnr_db"] == pytest.approx(4.7, abs=0.5)


def test_blocks_give_a_trend_over_a_record(constel, archive):
    samples = simulate(
        Link(format="QPSK", symbol_count=16384, cd_ps_nm=0, osnr_db=30), 0
    ).capture.samples.copy()
    late = samples[:, 20480:]
    late += np.random.default_rng(0).normal(scale=0.3 * late.std(), size=(*late.shape, 2)) @ [1, 1j]
    np.savez("long.npz", samples=samples, sample_rate_hz=80e9)
    rows = objects(constel("analyze", "long.npz", "--block", 10240, "--json").stdout)
    assert [row["start_s"] for row in rows] == pytest.approx(np.arange(4) * 10240 / 80e9, rel=1e-3)
    assert [row["snr_db"] > 17 for row in rows] == [True, True, False, False]


@pytest.mark.parametrize("name", ["rows.jsonl", "week/rows.csv"])
def test_a_run_resumes_wherever_it_was_cut(constel, archive, name):
    command = ("analyze", "week/shot[01].npz", "week/*.csv", "--block", 5120, "--output", name, "--json")
    (archive / "notes.csv").write_text("not a capture")
    rows = objects(constel(*command).stdout)
    assert [row["status"] for row in rows] == ["ok"] * 4 + ["error"]
    whole = (output := archive.parent / name).read_bytes()
    ends = [match.end() for match in re.finditer(b"\n", whole)][-5:]
    for size, done in (
        (ends[0] - 300, 0),
        (ends[0], 1),
        (ends[2] - 1, 2),
        (ends[2] + 200, 3),
        (len(whole), 4),
    ):
        output.write_bytes(whole[:size])
        assert objects(constel(*command).stdout) == rows[done:]
        assert output.read_bytes() == whole


def test_ctrl_c_keeps_the_rows_so_far(constel, archive, monkeypatch):
    outcomes = Job.outcomes

    def interrupted(job):
        if job.group.files[0].name == "shot2.npz":
            assert len(objects((archive.parent / "rows.jsonl").read_text())) == 2  # already on disk
            raise KeyboardInterrupt
        return outcomes(job)

    monkeypatch.setattr(Job, "outcomes", interrupted)
    result = constel("analyze", "week", "-o", "rows.jsonl")
    assert result.exit_code == 130 and "goes on from rows.jsonl" in result.stderr


def test_a_changed_file_is_analyzed_again_and_other_rows_stay(constel, archive, shots):
    before = objects(constel("analyze", "week/shot[015].npz", "-o", "rows.jsonl", "--json").stdout)
    np.savez(archive / "shot0.npz", samples=shots[5].samples, sample_rate_hz=80e9, note="again")
    constel("analyze", "week/shot0.npz", "-o", "rows.jsonl")
    *others, again = objects((archive.parent / "rows.jsonl").read_text())
    assert others == before[1:]
    assert (again["source"], again["snr_db"]) == (before[0]["source"], before[2]["snr_db"])


def test_a_namesake_in_another_folder_does_not_cost_a_row(constel, archive, monkeypatch):
    (other := archive.parent / "later").mkdir()
    (archive / "shot5.npz").rename(other / "shot0.npz")
    for folder in (archive, other):
        monkeypatch.chdir(folder)
        constel("analyze", "shot0.npz", "-o", "../rows.jsonl")
    first, second = objects((archive.parent / "rows.jsonl").read_text())
    assert second["osnr_db"] - first["osnr_db"] > 4


def test_rows_with_the_input_ids_of_0_1_0_are_not_made_again(constel, archive):
    command, output = (
        ("analyze", "week/shot0.npz", "-o", "rows.jsonl", "--json"),
        archive.parent / "rows.jsonl",
    )
    (row,) = objects(constel(*command).stdout)
    output.write_text(json.dumps(row | {"input_id": row["input_id"][-16:]}) + "\n")
    assert constel(*command).stdout == ""
    assert objects(output.read_text()) == [row]


def test_pictures_keep_their_rows_when_a_run_resumes(constel, archive):
    good = (archive / "shot1.npz").read_bytes()
    (archive / "shot1.npz").write_text("still being copied")
    for _ in range(2):
        constel("analyze", "week/shot[012].npz", "-o", "rows.jsonl", "--plot", "a.png")
        (archive / "shot1.npz").write_bytes(good)
    rows = objects((archive.parent / "rows.jsonl").read_text())
    assert [row["source"][-5] for row in rows] == ["0", "2", "1"]
    for number, row in enumerate(rows, 1):
        constel("analyze", row["source"], "--plot", "alone.png")
        assert (archive.parent / f"a-000{number}.png").read_bytes() == (
            archive.parent / "alone.png"
        ).read_bytes()


def test_nothing_else_is_overwritten(constel, archive):
    constel("analyze", "week/shot0.npz", "-o", "rows.csv")
    np.savetxt(archive / "scope.csv", np.ones((600, 2)), delimiter=",")
    (archive.parent / "readings.jsonl").write_text('{"source": "sim", "status": "ok"}\n')
    (archive.parent / "info.json").write_text('{"source": "a.wfm"}')
    (archive.parent / "link.png").hardlink_to(archive / "shot0.npz")
    before = {path: path.read_bytes() for path in archive.parent.rglob("*.*")}
    for arguments in (
        "week -o week/scope.csv",
        "week/shot0.npz -o week/scope.csv",
        "week/shot0.npz -o readings.jsonl",
        "week/shot0.npz -o info.json",
        "week/shot0.npz -o rows.csv --format QPSK",
        "week/shot0.npz --plot link.png",
    ):
        result = constel("analyze", *arguments.split())
        assert result.exit_code == 2 and "choose a new name" in result.stderr
    assert {path: path.read_bytes() for path in archive.parent.rglob("*.*")} == before


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_names_stay_text(constel, archive, monkeypatch):
    monkeypatch.chdir(archive)
    names = ["=1+2.npz", "'a' &amp; [red]b, c.npz"]
    for number, name in enumerate(names):
        (archive / f"shot{number}.npz").rename(name)
    np.savez("shot2.npz", **{"<script>x</script>": np.ones(600), "b": np.ones(600)})
    constel("analyze", ".", "-o", "rows.csv", "--wavelength", 1310)
    result = constel("analyze", ".", "-o", "rows.csv", "--wavelength", 1310, "--report", "page.html")
    assert "5 rows already" in result.stderr
    with (archive / "rows.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {f"'{name}" for name in names} < {row["source"] for row in csv.DictReader(file)}
    page = Page((archive / "page.html").read_text(encoding="utf-8"))
    assert not page.tags & {"script", "link", "a", "iframe"}
    for text in (
        *names,
        "<script>x</script>",
        "wavelength_nm1310",
        f"numpy{np.__version__}",
        "5 ok, 1 error",
    ):
        assert text in page.text
    sizes = [
        Image.open(io.BytesIO(base64.b64decode(link.removeprefix("data:image/png;base64,")))).size
        for link in page.links
    ]
    assert sizes[1:] == [(720, 720)] * 5
