"""Instrument drivers on VISA: one transport, and one module for each family of instruments."""
