"""All that the window can ask for. Each public method returns at once."""

import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from analyzer.capture import Capture
from analyzer.errors import InputError
from analyzer.gui.engine import exports
from analyzer.gui.engine.calibrating import Guide
from analyzer.gui.engine.frames import Frames, Held
from analyzer.gui.engine.inspector import analyzed_again
from analyzer.gui.engine.jobs import Jobs, in_background
from analyzer.gui.engine.live import Live, truth_of
from analyzer.gui.engine.playback import Playback
from analyzer.gui.engine.probe import probe
from analyzer.gui.engine.recording import Tape
from analyzer.gui.messages import (
    Closed,
    Measured,
    Notice,
    NotOpened,
    Opening,
    Options,
    Palette,
    Refused,
    Send,
    Source,
    Unchanged,
)
from analyzer.monitor.bench_file import BenchFile
from analyzer.monitor.engine import Result
from analyzer.monitor.limits import Limits
from analyzer.monitor.readings import Event, Reading, words
from analyzer.monitor.sources import open_source
from analyzer.render import palette
from analyzer.replay import Replay

Session = Live | Playback


class Service:
    def __init__(self, send: Send) -> None:
        self._send, self._jobs, self._frames = send, Jobs(send), Frames(send)
        self._log, self._tape = exports.ReadingLog(), Tape(send)
        self._lock = threading.RLock()  # over the session and the tape
        self._session: Session | None = None
        self._restoring: list[threading.Thread] = []
        self._asked: object = None
        self._limits = Limits()
        self._guide: Guide | None = None
        self._exported: Capture | None = None
        send(Palette(palette()))

    def open(self, source: Source, options: Options) -> None:
        """The source in use goes on until the new one works, unless both are instruments."""
        self._asked = asked = object()
        self._send(Opening(source.name))
        if source.has_instruments:
            self.calibrate("cancel")
            self._jobs.start(self._connect, source, options, asked)
        else:
            in_background(self._open, source, options, asked)

    def _connect(self, source: Source, options: Options, asked: object) -> None:
        with self._jobs.bus:
            with self._lock:
                if asked is not self._asked:
                    return
                if self._session and self._session.opened.source.has_instruments:
                    self._let_go()
                    self._send(Closed())
            self._await_restoring()
            self._open(source, options, asked)

    def _open(self, source: Source, options: Options, asked: object) -> None:
        try:
            session = self._make(source, options)
        except Exception as error:
            if asked is self._asked:
                self._send(NotOpened(words(error)))
            return
        with self._lock:
            if asked is not self._asked:
                self._restoring += session.close(self._jobs)
                return
            self._let_go()
            self._session = session
            self._frames.reset(session.monitor.osa)
            self._send(session.opened)
            session.monitor.limits = self._limits
            session.monitor.subscribe(partial(self._on_item, session))
            session.begin()

    def _make(self, source: Source, options: Options) -> Session:
        if not source.paths:
            setup = source.bench.setup("scope")
            if setup is None:
                raise InputError("the scope has no address")
            scope = open_source(setup)
            if not isinstance(scope, Replay):
                return Live(scope, source, options, self._send)
            source = replace(source, paths=(setup.address,))
            if source.bench.osa:
                self._send(Notice("The spectrum analyzer is not used with saved captures"))
        return Playback(source, options, self._send)

    def _let_go(self) -> None:
        self.record(None)
        self.calibrate("close")
        if self._session:
            self._restoring += self._session.close(self._jobs)
        self._session = None
        self._frames.reset(None)

    def _await_restoring(self) -> None:
        while self._restoring:
            self._restoring.pop().join()

    def disconnect(self) -> None:
        with self._lock:
            self._asked = None
            self._let_go()
            self._send(Closed())

    def close(self) -> None:
        self._jobs.finish(self.disconnect)

    def _on_item(self, session: Session, item: Reading | Event) -> None:
        with self._lock:
            if session is not self._session:
                return
            if isinstance(item, Event):
                self._tape.keep(item)
                self._send(item)
                if item.kind == "gap":  # what is held belongs to another file, but to the same instrument
                    self._frames.show(self._frames.held if isinstance(session, Live) else None, item.message)
            elif result := session.monitor.take_newest():
                self._tape.keep(result)
                self._log.add(item)
                measured = Measured(item, truth_of(result.capture), session.position)
                self._send(measured)
                self._frames.show(Held(result, measured, session.inspector.used))
                self._bring_up_to_date()

    def record(self, folder: str | None) -> None:
        with self._lock:
            if folder is None:
                self._tape.stop()
            else:
                self._tape.start(Path(folder), self._live("recorded"))

    def _live(self, what: str) -> Live:
        if not isinstance(self._session, Live):
            raise InputError(f"only an instrument or the simulator can be {what}")
        return self._session

    def transport(self, action: str, *arguments: Any) -> None:
        """``run``, ``stop`` or ``single``; for saved captures also ``step`` and ``seek``."""
        if method := getattr(self._session, action, None):
            if isinstance(self._session, Playback):
                self._frames.clear_persistence()
            method(*arguments)
            self._bring_up_to_date()

    def pace(self, period_s: float, loops: bool) -> None:
        if isinstance(session := self._session, Playback):
            session.period_s, session.loops = period_s, loops

    def frames(self, action: str, *arguments: Any) -> None:
        getattr(self._frames, action)(*arguments)

    def simulate(self, changes: dict[str, Any]) -> None:
        if simulation := self._live("changed").simulation:
            try:
                simulation.change(changes)
            except InputError:
                self._send(Refused(simulation.link))
                raise
            self._frames.clear_persistence()

    def limit(self, limits: Limits) -> None:
        with self._lock:
            self._limits = limits
            if session := self._session:
                session.monitor.limits = limits
                self.configure(dict(session.inspector.options))

    def configure(self, options: Options) -> None:
        with self._lock:
            if not (session := self._session):
                return
            is_new = _stated(options) != _stated(session.inspector.options)
            try:
                session.inspector.configure(options)
            except Exception:
                self._send(Unchanged(session.inspector.options))
                raise
            if is_new and (folder := self._tape.folder):
                self.record(str(folder))
            self._frames.clear_persistence()
            if isinstance(session, Playback):
                session.playlist.variable = options.get("variable")
                session.again()
            self._bring_up_to_date()

    def _bring_up_to_date(self) -> None:
        """A capture that stays on the screen must have been analyzed with the options that are shown."""
        live, held = self._session, self._frames.held
        is_stopped = isinstance(live, Live) and not live.monitor.is_running
        if is_stopped and live and held and held.options is not live.inspector.options:
            in_background(self._analyze_again, live, held, live.inspector.options)

    def _analyze_again(self, live: Live, held: Held, options: Options) -> None:
        try:
            result = analyzed_again(held.result, options, self._limits)
            new, problem = Held(result, replace(held.measured, reading=result.reading), options), None
        except Exception as error:
            new, problem = held, words(error)
        with self._lock:
            now = self._frames.held
            if now and now.result.capture is held.result.capture and options is live.inspector.options:
                self._frames.show(new, problem)

    def probe(self, bench: BenchFile) -> None:
        self._jobs.start(self._probe, bench)

    def _probe(self, bench: BenchFile) -> None:
        with self._jobs.bus:
            self._await_restoring()
            in_use = {}
            if isinstance(live := self._session, Live):
                used = live.opened.source.bench
                in_use = {used.scope.get("address", ""): live.opened.identity}
                in_use[used.osa.get("address", "")] = live.osa_identity or ""
            self._send(probe(bench, in_use))

    def calibrate(self, action: str, *arguments: Any) -> None:
        """``measure``, ``sweep``, ``cancel`` or ``close``, which forgets the points."""
        if self._guide is None and action in ("measure", "sweep"):
            live = self._live("calibrated")
            self._guide = Guide(live, lambda: self._held().capture, self._jobs, self._send)
        if guide := self._guide:
            self._guide = None if action == "close" else guide
            getattr(guide, action)(*arguments)

    def _held(self) -> Result:
        if (held := self._frames.held) is None:
            raise InputError("there is no capture yet")
        return held.result

    def hold_capture(self) -> None:
        """The capture to export is the one shown when the user asked, not when the file was named."""
        self._exported = None
        with suppress(InputError):
            self._exported = self._held().capture

    def export_capture(self, path: str) -> None:
        capture, self._exported = self._exported or self._held().capture, None
        self._export(lambda: exports.save_capture(capture, path), path)

    def export_picture(self, rgbx: bytes, size_px: tuple[int, int], path: str) -> None:
        self._export(lambda: exports.save_picture(rgbx, size_px, path), path)

    def export_readings(self, path: str) -> None:
        self._export(lambda: self._log.save(path), path)

    def _export(self, save: Any, path: str) -> None:
        self._jobs.start(lambda: self._send(Notice(save() or f"Saved {path}")))


def _stated(options: Options) -> dict[str, str]:
    """In a form that compares, which an array of sent symbols does not."""
    return {name: repr(value) for name, value in options.items()}
