import keras
import numpy as np
import pytest
from numpy.polynomial import chebyshev

from keras_pointgraph.layers import AdaptiveChebConv, point_ops
from tests import reference
from tests.helpers import array, cloud, randomize, tensorflow_only


def built(width=4, **options):
    layer = AdaptiveChebConv(**{"units": 5, "order": 4, **options})
    layer.build((None, None, width))
    return randomize(layer)


def weights(layer):
    return array(layer.filter.kernel).reshape(layer.order, -1, layer.units), array(layer.filter.bias)


@pytest.mark.parametrize("options", [{}, {"order": 1}, {"beta": 3.0}, {"neighbors": 6}, {"shift": True}])
@pytest.mark.parametrize("training", [False, True])
def test_equations_1_4_and_5(options, training):
    layer, x = built(**options), cloud(width=4)
    for ours, points in zip(array(layer(x, training=training)), x.astype(float), strict=True):
        laplacian = reference.laplacian(points, layer.beta, layer.neighbors) - layer.shift * np.eye(40)
        np.testing.assert_allclose(ours, reference.chebyshev_convolution(points, laplacian, *weights(layer)), atol=2e-5)


def test_a_fixed_graph_comes_from_other_features():
    layer, x, graph = built(), cloud(width=4, batch=1), cloud(seed=3, batch=1)
    wanted = reference.chebyshev_convolution(x[0], reference.laplacian(graph[0]), *weights(layer))
    np.testing.assert_allclose(array(layer(x, graph=graph))[0], wanted, atol=2e-5)


def test_a_relative_bandwidth_ignores_the_features_scale():
    layer, x = built(relative_beta=True, beta=4.0), cloud(width=4, batch=1)
    wanted = reference.laplacian(x[0], 4 / x[0].var(axis=0).sum())
    np.testing.assert_allclose(array(layer.laplacian(50 * x + 7))[0], wanted, atol=1e-5)


def test_it_filters_in_the_eigenbasis():
    layer, x = built(), cloud(width=4, batch=1)
    frequencies, basis = np.linalg.eigh(reference.laplacian(x[0].astype(float)))
    kernel, bias = weights(layer)
    response = chebyshev.chebval(frequencies, kernel)  # (F, units, N)
    wanted = basis @ np.einsum("nf,fun->nu", basis.T @ x[0], response) + bias
    np.testing.assert_allclose(array(layer(x))[0], np.maximum(wanted, 0), atol=2e-5)


def test_equation_7_and_theorem_1():
    """The prior is yᵀLy, which is Σ λ α² over the signal's spectrum."""
    layer, x = built(smoothness=0.5), cloud(width=4)
    y = array(layer(x, training=True))
    laplacians = [reference.laplacian(points.astype(float)) for points in x]
    direct = np.mean(list(map(reference.smoothness, y, laplacians, strict=True)))
    spectra = zip(y, map(np.linalg.eigh, laplacians), strict=True)
    spectral = np.mean([(values[:, None] * np.square(basis.T @ signal)).sum() for signal, (values, basis) in spectra])
    assert float(array(layer.losses[0])) == pytest.approx(0.5 * direct, rel=1e-4)
    assert float(array(layer.losses[0])) == pytest.approx(0.5 * spectral, rel=1e-4)


def test_theorem_2_permuting_the_points_permutes_the_laplacian():
    layer, x, order = built(), cloud(width=4), np.random.default_rng(1).permutation(40)
    np.testing.assert_allclose(
        array(layer.laplacian(x[:, order])), array(layer.laplacian(x))[:, order][..., order], atol=1e-6
    )


def test_the_prior_is_left_out_at_inference():
    layer = built()
    layer(cloud(width=4), training=False)
    assert layer.losses == []


@tensorflow_only
@pytest.mark.parametrize("graph_gradient", [False, True])
def test_gradients_match_finite_differences(graph_gradient):
    import tensorflow as tf

    layer, x = built(smoothness=0.3, graph_gradient=graph_gradient), cloud(8, 4, batch=1)[0].astype(float)
    kernel, bias = weights(layer)

    def loss(points, kernel):
        laplacian = reference.laplacian(points if graph_gradient else x)
        y = reference.chebyshev_convolution(points, laplacian, kernel, bias)
        return np.square(y).sum() + 0.3 * reference.smoothness(y, laplacian)

    def numeric(function, at):
        steps = 1e-6 * np.eye(at.size).reshape(-1, *at.shape)
        return np.array([function(at + step) - function(at - step) for step in steps]) / 2e-6

    variable = tf.Variable(x[None], dtype="float32")
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(layer(variable, training=True) ** 2) + layer.losses[0]
    by_points, by_kernel = tape.gradient(total, [variable, layer.filter.kernel])
    np.testing.assert_allclose(array(by_points).ravel(), numeric(lambda p: loss(p, kernel), x), atol=1e-3)
    np.testing.assert_allclose(array(by_kernel).ravel(), numeric(lambda k: loss(x, k), kernel), atol=1e-3)


def test_training_with_the_prior_gives_smoother_features():
    x, target, roughness = cloud(width=4), np.abs(cloud(width=5, seed=1)), []
    for smoothness in (0.0, 0.1):
        keras.utils.set_random_seed(0)
        model = keras.Sequential([keras.Input((None, 4)), AdaptiveChebConv(5, 2, smoothness=smoothness)])
        model.compile(keras.optimizers.Adam(0.03), "mse")
        for _ in range(30):
            model.train_on_batch(x, target)
        roughness.append(reference.smoothness(array(model(x, training=True))[0], reference.laplacian(x[0])))
        assert len(model.losses) == bool(smoothness)
    assert roughness[1] < 0.5 * roughness[0]


@pytest.mark.parametrize("options", [{}, {"neighbors": 6}])
def test_large_clouds_go_in_blocks_with_the_same_result(options, monkeypatch):
    layer, x = built(**options), cloud(50, 4)
    whole = array(layer(x))
    monkeypatch.setattr(point_ops, "DENSE_POINTS", 10)
    monkeypatch.setattr(point_ops, "BLOCK_ROWS", 16)
    np.testing.assert_allclose(array(layer(x)), whole, atol=1e-5)


@pytest.mark.parametrize("options", [{"units": 0}, {"order": 0}, {"beta": 0}, {"smoothness": -1}, {"neighbors": 0}])
def test_bad_arguments_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        built(**options)


@pytest.mark.parametrize("training", [False, True])
def test_nodes_get_their_own_graphs_result_and_loss(training):
    attached, alone, x = built(nodes=25, smoothness=0.5), built(smoothness=0.5), cloud(width=4)
    alone.set_weights(attached.get_weights())
    wanted = array(alone(x[:, :25], training=training))
    np.testing.assert_allclose(array(attached(x, training=training))[:, :25], wanted, atol=2e-5)
    np.testing.assert_allclose(list(map(array, attached.losses)), list(map(array, alone.losses)), rtol=1e-4)


def test_a_further_point_is_joined_to_the_nodes_and_itself():
    layer, x = built(nodes=25), cloud(width=4, batch=1)[0].astype(float)
    adjacency = np.exp(-np.square(x[:, None] - x).sum(axis=-1)) * ((np.arange(40) < 25) | np.eye(40, dtype=bool))
    scale = adjacency.sum(axis=1) ** -0.5
    wanted = reference.chebyshev_convolution(x, np.eye(40) - scale[:, None] * adjacency * scale, *weights(layer))
    np.testing.assert_allclose(array(layer(x[None]))[0], wanted, atol=2e-5)
