"""Live readings from a bench: acquisition, limits, recording, calibration and remote control."""
