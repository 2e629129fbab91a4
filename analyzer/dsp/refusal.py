"""How a stage says that it cannot go on."""

from analyzer.report import Status


class Refusal(Exception):
    """A normal result, which the pipeline turns into a report's status and reason."""

    def __init__(self, status: Status, stage: str, reason: str) -> None:
        super().__init__(reason)
        self.status = status
        self.stage = stage
        self.reason = reason
