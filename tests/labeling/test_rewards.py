import numpy as np
import pytest

from stream_ad.labeling.rewards import cosine_reward, entropy_reward, predicted_labels


def high_at(*rows):
    scores = np.full(20, 0.1)
    scores[list(rows)] = 0.9
    return scores


def test_the_top_tenth_is_predicted_anomalous():
    assert np.flatnonzero(predicted_labels(np.linspace(0, 1, 30))).tolist() == [27, 28, 29]


@pytest.mark.parametrize(
    ("before", "after", "reward"),
    [
        ((0, 1), (0, 1), 0),
        ((0, 1), (1, 2), 1 / 2),
        ((0, 1), (0,), 1 - 1 / np.sqrt(2)),
        ((0, 1), (2, 3), 1),
        ((), (), 0),
        ((), (0,), 1),
        ((0,), (), 1),
    ],
)
def test_the_cosine_reward_measures_how_the_predictions_changed(before, after, reward):
    assert cosine_reward(high_at(*before), high_at(*after)) == pytest.approx(reward)


@pytest.mark.parametrize(
    ("before", "after", "reward"),
    [
        ([0.5, 0.5], [0.0, 1.0], 1),
        ([0.5, 0.5], [0.25, 0.5], (1 - 0.811278) / 2),
        ([0.1, 0.1], [0.5, 0.1], 0),
    ],
)
def test_the_entropy_reward_is_the_mean_fall_in_bits_and_never_negative(before, after, reward):
    assert entropy_reward(np.array(before), np.array(after)) == pytest.approx(reward, abs=1e-6)
