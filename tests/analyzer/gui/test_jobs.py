import threading
import time

from analyzer.gui.engine.jobs import Jobs


def test_finishing_waits_for_a_job_that_another_is_just_starting(monkeypatch):
    start, restored = threading.Thread.start, []

    def start_late(thread):
        time.sleep(0.08 * (threading.current_thread() is not threading.main_thread()))
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start_late)
    for _ in range(6):  # which of the two threads is joined first is a matter of chance
        jobs = Jobs(print)
        jobs.finish(lambda jobs=jobs: jobs.start(restored.append, True))
    assert restored == [True] * 6
