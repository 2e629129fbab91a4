"""BER, Q and NGMI against OSNR, beside theory. docs/waterfall.md describes it."""
