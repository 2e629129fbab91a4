"""The simulated bench's instruments as SCPI servers on loopback."""
