"""Reads what instruments and people save. docs/files.md lists the kinds of file."""

from analyzer.files.record import Record, open_record, read

__all__ = ["Record", "open_record", "read"]
