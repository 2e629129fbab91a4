"""Errors whose message is one line, written for the user."""

import re


class ConstelError(Exception):
    """Base of every error that the command line shows without a traceback."""

    def __init__(self, message: str) -> None:
        """It may quote a damaged file, which can hold anything, at any length."""
        if len(message) > 800:
            message = f"{message[:600]} ... {message[-200:]}"
        super().__init__(re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", "?", " ".join(message.splitlines())))


class InputError(ConstelError, ValueError):
    """A capture, file or setting that cannot be used."""


class InstrumentError(ConstelError):
    """An instrument that cannot be reached, or that answers wrongly."""
