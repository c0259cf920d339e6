import keras
import numpy as np
import pytest

from keras_pointgraph import losses, metrics
from tests.helpers import array, cloud


def logits(labels, classes=50):
    return np.eye(classes, dtype=np.float32)[np.array(labels)]


def score(metric, labels, predictions):
    metric.update_state(np.array(labels), predictions)
    return float(array(metric.result()))


def test_unlabelled_points_add_nothing_to_the_loss():
    scores, labels = cloud(6, 4, batch=1), np.array([[0, 3, -1, 2, -1, 1]])
    wanted = keras.losses.SparseCategoricalCrossentropy(from_logits=True)(labels[labels >= 0], scores[labels >= 0])
    assert array(losses.PointCrossentropy()(labels, scores)) == pytest.approx(array(wanted), rel=1e-5)
    assert array(losses.PointCrossentropy()(np.full((1, 6), -1), scores)) == 0


def test_label_smoothing_is_keras_own():
    scores, labels = cloud(3, 4)[0], np.array([0, 3, 1])
    wanted = keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=0.2)(logits(labels, 4), scores)
    assert array(losses.PointCrossentropy(0.2)(labels, scores)) == pytest.approx(array(wanted), rel=1e-5)


def test_the_iou_term_counts_a_small_part_like_a_large_one():
    def extra(labels, predicted):
        labels, scores = np.array([labels]), 30 * logits([predicted], 4)
        return array(
            losses.PointCrossentropy(iou_weight=2.0)(labels, scores) - losses.PointCrossentropy()(labels, scores)
        )

    truth = [0] * 97 + [1] * 3
    assert extra([*truth, -1], [*truth, 3]) == pytest.approx(0, abs=1e-5)
    assert extra(truth, [0] * 100) == pytest.approx(2 * (3 / 101 + 3 / 4) / 2, abs=1e-4)
    assert extra(truth, [2] * 3 + truth[3:]) == pytest.approx(2 * (3 / 98 + 3 / 4) / 2, abs=1e-4)


def test_part_iou_follows_the_shapenet_protocol():
    truth = [[12, 12, 13, 13], [12, 13, 14, 15], [4, 4, 5, 5]]
    predicted = logits([[12, 13, 13, 13], [12, 13, 14, 15], [4, 4, 4, 4]])
    predicted[..., 49] = 9  # another category's part is never chosen
    chair, bag = (1 / 2 + 2 / 3 + 1 + 1) / 4, (1 / 2 + 0) / 2  # two parts absent from both score 1
    assert score(metrics.InstanceMeanIoU(), truth, predicted) == pytest.approx((chair + 1 + bag) / 3)
    assert score(metrics.ClassMeanIoU(), truth, predicted) == pytest.approx(((chair + 1) / 2 + bag) / 2)


def test_scene_metrics_ignore_unlabelled_points():
    truth, predicted = [[0, 0, 1, -1, -1]], logits([[0, 1, 1, 2, 0]], 3)
    assert score(metrics.Accuracy(), truth, predicted) == pytest.approx(2 / 3)
    assert score(metrics.MeanIoU(3), truth, predicted) == pytest.approx(1 / 2)
