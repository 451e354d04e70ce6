"""What the monitor relies on, from every detector."""

import numpy as np
import pytest

from stream_ad.arrays import pack, unpack
from stream_ad.config import DetectorSettings, Settings
from stream_ad.detectors.registry import make_detector
from tests.detectors.made_hours import everyday, examples

NAMES = ["ssdo", "hst", "calibrated"]
METER = 1


@pytest.fixture(params=NAMES)
def detector(request):
    return make_detector(Settings(detector=DetectorSettings(name=request.param)))


def rated(prior, hours, *, learn=True):
    hours = hours.copy()
    prior.rate(hours, learn=learn)
    return hours


def scored_pool(detector):
    hours = rated(detector.prior(METER, {}), everyday(45))
    return hours[~np.isnan(hours["prior"])]


def test_the_prior_is_absent_at_first_and_then_within_0_and_1(detector):
    hours = rated(detector.prior(METER, {}), everyday(30))
    assert np.isnan(hours["prior"][:2]).all()
    warm = hours[2 * 14 :]
    assert ((warm["prior"] >= 0) & (warm["prior"] <= 1)).all()
    assert ((warm["reach"] >= 0) & np.isfinite(warm["reach"])).all()


@pytest.mark.parametrize("seed", range(3))
def test_batching_and_reloading_change_no_bit(detector, seed):
    hours, rng = everyday(60, seed=seed), np.random.default_rng(seed)
    whole, prior = detector.prior(METER, {}), detector.prior(METER, {})
    parts = []
    for batch in np.split(hours, np.sort(rng.integers(0, len(hours), 30))):
        parts.append(rated(prior, batch).tobytes())
        if rng.random() < 0.3:
            prior = detector.prior(METER, unpack(pack(prior.dump())))
    assert b"".join(parts) == rated(whole, hours).tobytes()
    assert pack(prior.dump()) == pack(whole.dump())


@pytest.mark.parametrize("cut", [29, 56, 71])
def test_the_future_does_not_change_the_past(detector, cut):
    hours = everyday(45, seed=cut)
    hours["features"][cut:] *= 50
    early = rated(detector.prior(METER, {}), hours[:cut])
    assert rated(detector.prior(METER, {}), hours)[:cut].tobytes() == early.tobytes()


def test_rating_without_learning_leaves_no_trace(detector):
    hours = everyday(35)
    disturbed, calm = detector.prior(METER, {}), detector.prior(METER, {})
    rated(disturbed, hours[:50]), rated(calm, hours[:50])
    revised = rated(disturbed, hours[40:50], learn=False)
    assert not np.isnan(revised["prior"]).any()
    assert pack(disturbed.dump()) == pack(calm.dump())
    assert rated(disturbed, hours[50:]).tobytes() == rated(calm, hours[50:]).tobytes()


def test_a_prior_that_saw_nothing_can_be_reloaded(detector):
    reloaded = detector.prior(METER, unpack(pack(detector.prior(METER, {}).dump())))
    expected = rated(detector.prior(METER, {}), everyday(16))
    assert rated(reloaded, everyday(16)).tobytes() == expected.tobytes()


def test_with_no_labels_the_score_is_the_prior(detector):
    pool = scored_pool(detector)
    model = detector.train(examples(pool[:0], True), pool)
    np.testing.assert_array_equal(model.score(pool), pool["prior"])


@pytest.mark.parametrize("anomalous", [True, False])
def test_a_label_moves_its_own_hour_towards_the_verdict(detector, anomalous):
    pool = scored_pool(detector)
    hour = pool[[pool["prior"].argmax()]]
    change = detector.train(examples(hour, anomalous), pool).score(hour) - hour["prior"]
    assert np.sign(change[0]) == (1 if anomalous else -1)


def test_a_model_scores_each_row_alone_and_the_same_after_a_reload(detector):
    pool = scored_pool(detector)
    model = detector.train(examples(pool[:9], np.arange(9) % 3 == 0), pool)
    scores = model.score(pool)
    assert ((scores >= 0) & (scores <= 1)).all()
    reloaded = detector.load(unpack(pack(model.dump())))
    assert [reloaded.score(pool[[row]])[0] for row in range(len(pool))] == scores.tolist()
    assert len(model.score(pool[:0])) == 0
