"""VISA drivers, one module for each family of instruments."""
