"""The blind receiver. No stage is told the modulation format."""
