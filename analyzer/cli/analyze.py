"""`constel analyze`: one file or a whole archive."""

import json
import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from analyzer.cli.live import note
from analyzer.cli.options import (
    Json,
    Variable,
    plain_errors,
    print_error,
    printable,
    say,
    usage_errors,
    with_analysis_options,
)
from analyzer.errors import InputError

if TYPE_CHECKING:
    from analyzer.batch.job import Job, Outcome, Row

_output = partial(typer.Option, rich_help_panel="Output")
_batch = partial(typer.Option, rich_help_panel="Many or long captures")


@plain_errors()
@with_analysis_options
def analyze(
    options: dict[str, Any],
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders or globs.")],
    variable: Variable = None,
    as_json: Json = False,
    plot: Annotated[
        Path | None, _output(metavar="PNG", help="Save the constellation; several are numbered.")
    ] = None,
    output: Annotated[
        Path | None,
        _output(
            "--output", "-o", metavar="FILE", help="Keep rows as .jsonl or .csv. Run it again to resume."
        ),
    ] = None,
    report: Annotated[Path | None, _output(metavar="HTML", help="Write one self-contained page.")] = None,
    block: Annotated[
        int | None,
        _batch(min=500, max=2**24, metavar="SAMPLES", help="Cut records into blocks of about this."),
    ] = None,
    workers: Annotated[
        int | None, _batch("--jobs", "-j", min=1, metavar="N", help="Processes; all cores.")
    ] = None,
    scheduler: Annotated[str | None, _batch(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
) -> None:
    """Find the format and OSNR of saved captures."""
    from analyzer.batch import results, runner
    from analyzer.batch.job import Plan, check_plan, make_jobs, tally
    from analyzer.batch.page import MAX_PICTURES, pictures_for, render_page
    from analyzer.files.discovery import find_groups
    from analyzer.saving import save_text

    plan, groups = Plan(options, variable, block), find_groups(paths)
    jobs = make_jobs(groups, plan, math.inf if plot else MAX_PICTURES // len(groups) if report else 0)
    drawn: dict[int, Outcome] = {}
    with usage_errors():
        for option, path, suffixes in (
            ("--plot", plot, (".png",)),
            ("--output", output, results.SUFFIXES),
            ("--report", report, (".html", ".htm")),
        ):
            if path:
                _check_target(option, path, suffixes, jobs)
    check_plan(plan)

    with ExitStack() as stack:
        with usage_errors():
            file = stack.enter_context(closing(results.ResultsFile(output, jobs))) if output else None
        rows, remaining = (file.kept, file.remaining) if file else ([], jobs)
        if rows:
            note(f"resuming: {output} holds {len(rows)} rows already")
        numbers = file.earlier_numbers if file else []
        if plot:
            _renumber_plots(plot, numbers)
        next_number = count(len(numbers) + 1)
        advance = stack.enter_context(_progress(len(jobs), len(jobs) - len(remaining)))
        running = runner.run(remaining, workers or runner.default_workers(remaining), scheduler)
        try:
            for job, outcomes in stack.enter_context(closing(running)):
                for outcome in outcomes:
                    row, number = outcome.row, next(next_number)
                    is_alone = len(jobs) == 1 and _is_all_of(job, row)
                    if plot and row["status"] != "error":
                        _save_plot(outcome, plot if is_alone else _numbered(plot, number))
                    if outcome.picture and len(drawn) < MAX_PICTURES:
                        drawn[id(row)] = outcome
                    if file:
                        file.add(row)
                    rows.append(row)
                    _show(row, as_json, is_alone)
                    advance(1 / ((row["frames"] or 1) * (row["blocks"] or 1)))
                advance(None)
        except KeyboardInterrupt:
            note(f"interrupted; the same command goes on from {output}" if output else "interrupted")
            raise typer.Exit(130) from None

    if report:
        order = {job.input_id: at for at, job in enumerate(jobs)}
        rows.sort(key=lambda row: order[row["input_id"]])
        save_text(report, render_page(rows, pictures_for(rows, jobs, drawn), plan, paths))
    if len(rows) > 1 and not as_json:
        note(tally(rows))
    if any(row["status"] == "error" for row in rows):
        raise typer.Exit(1)


def _check_target(option: str, path: Path, suffixes: Sequence[str], jobs: Sequence[Job]) -> None:
    """Refuse before the work begins, and never write over an input, even through a link."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{option} needs a name that ends in {' or '.join(suffixes)}, not {path}")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(
            f"{option} {path}: {'it is a folder' if path.is_dir() else 'there is no such folder'}"
        )
    if path.exists():
        inputs = (file for job in jobs for file in job.group.among if os.path.exists(file))  # noqa: PTH110
        if path.is_symlink() or any(map(path.samefile, inputs)):
            raise InputError(f"{option} {path} is an input, or a link to another file: choose a new name")


def _is_all_of(job: Job, row: Row) -> bool:
    return row["frames"] == row["blocks"] == 1 and {file.name for file in job.group.files} <= set(
        row["files"]
    )


def _numbered(plot: Path, number: int) -> Path:
    return plot.with_stem(f"{plot.stem}-{number:04d}")


def _renumber_plots(plot: Path, earlier_numbers: Sequence[int]) -> None:
    """Rows move up where some made way for a new try, and their pictures must follow."""
    for number, earlier in enumerate(earlier_numbers, 1):
        if earlier != number and _numbered(plot, earlier).exists():
            _numbered(plot, earlier).replace(_numbered(plot, number))


def _save_plot(outcome: Outcome, path: Path) -> None:
    if outcome.picture is None:
        note(f"{path} is not written: no symbols were recovered from {outcome.row['source']}")
    else:
        path.write_bytes(outcome.picture)


def _show(row: Row, as_json: bool, is_alone: bool) -> None:
    from analyzer.batch.job import row_label, row_report
    from analyzer.cli.summary import summary_block, summary_line

    if as_json:
        say(json.dumps(row))
    if row["status"] == "error":
        print_error(f"{row['source']}: {row['reason']}")
    elif not as_json and is_alone:
        say(summary_block(row_report(row)))
        if len(row["files"]) > 1:
            say(printable(f"  {'Files':<16}{', '.join(row['files'])}"))
    elif not as_json:
        say(f"{printable(row_label(row))}  {summary_line(row_report(row))}")


@contextmanager
def _progress(total: int, done: int) -> Iterator[Callable[[float | None], None]]:
    """A bar on a terminal. It takes the share of a job just done, or ``None`` at a job's end."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True, soft_wrap=True)
    columns = (progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn())
    # Standard output goes above the bar only if it is on that terminal anyway.
    bar = progress.Progress(
        *columns,
        console=console,
        transient=True,
        disable=not sys.stderr.isatty(),
        redirect_stdout=sys.stdout.isatty(),
    )
    task, share = bar.add_task("", total=total, completed=done), 0.0

    def advance(step: float | None) -> None:
        nonlocal done, share
        done, share = (done + 1, 0.0) if step is None else (done, min(share + step, 1.0))
        bar.update(task, completed=done + share)

    with bar:
        yield advance
