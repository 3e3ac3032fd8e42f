from bench import calibration_star_expt_analyst as calibration


def test_a_mean_at_the_threshold_rarely_passes_clear_of_seed_noise():
    solid, passes = calibration.solid_passes(seeds=3, gain=0, trials=1000)
    assert solid <= calibration.LIMIT < 0.4 < passes


def test_noise_is_not_overfitting_and_a_real_rise_is():
    ours, familiar = calibration.alarms(points=30, noise=0.05, rise=0, trials=200)
    assert ours <= calibration.LIMIT < 0.4 < familiar
    assert calibration.alarms(points=30, noise=0.01, rise=0.3, trials=50)[0] > 0.9
