import numpy as np
import pytest

from analyzer.render import EXTENT, amplitude_histogram, intensity, picture

POINT = np.full((1, 1000), 1 + 0.5j, np.complex64)


def test_a_symbol_lands_where_a_scope_would_draw_it():
    pixels = np.asarray(picture(POINT)).astype(int).sum(axis=2)
    assert pixels.shape == (720, 720)
    assert np.unravel_index(pixels.argmax(), pixels.shape) == pytest.approx((270, 540), abs=1)
    grey = intensity(POINT)
    assert np.unravel_index(grey.argmax(), grey.shape) == pytest.approx((24, 48), abs=1)
    assert grey.mean() == pytest.approx(1)


def test_an_empty_screen_keeps_its_graticule():
    pixels = np.asarray(picture(None))
    assert pixels[100, 360].any() and not pixels[100, 100].any()


def test_the_histogram_peaks_at_the_amplitude():
    histogram = amplitude_histogram(POINT)
    assert histogram.argmax() == int(abs(POINT[0, 0]) / EXTENT * len(histogram))
