"""The calibration benchmark, at a size that suits CI."""

import pytest
from scipy import stats

from bench import calibration_compare_runs as calibration


def test_wording_alone_is_never_divergence_and_a_real_change_always_is():
    ours, by_string = calibration.divergence_rates(200, real=False)
    assert (ours, by_string > 0.9) == (0, True)
    assert calibration.divergence_rates(200, real=True)[0] == 1


def test_matched_cells_mislead_only_as_often_as_noise_dictates():
    matched, plain = calibration.wrong_direction_rates(1000)
    # The mean of four differences, each between one value and the mean of three.
    assert matched == pytest.approx(stats.norm.cdf(-1 / ((1 + 1 / 3) / 4) ** 0.5), abs=0.02)
    assert plain > 0.9
