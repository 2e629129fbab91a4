"""Errors whose message is one line, written for the user."""


class ConstelError(Exception):
    """Base of every error that the command line shows without a traceback."""


class InputError(ConstelError, ValueError):
    """A capture, file or setting that cannot be used."""


class InstrumentError(ConstelError):
    """An instrument that cannot be reached, or that answers wrongly."""
