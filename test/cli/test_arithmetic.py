"""gradient, divergence, scale and add."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage
from support import assert_close, noise


def forward_differences(values, axes):
    return np.stack([np.diff(values, axis=a, append=values.take([-1], a)) for a in axes])


@pytest.mark.parametrize("shape", [(1, 1), (1, 67), (131, 1), (37, 259), (3, 1, 17, 19)])
def test_gradient_of_planes(clkit, shape):
    values = noise(*shape)
    assert_array_equal(clkit.array("gradient", values), forward_differences(values, (-2, -1)), strict=True)


def test_gradient_of_a_volume(clkit):
    values = noise(5, 7, 33, dtype=float)
    assert_array_equal(
        clkit.array("gradient", values, "--axes", "0,1,2"), forward_differences(values, (0, 1, 2))
    )


def test_unsigned_input_does_not_wrap(clkit):
    assert_array_equal(clkit.array("gradient", np.uint16([[9, 4, 1]]))[1], [[-5, -3, 0]])
    assert_array_equal(clkit.array("gradient", np.uint16([9, 4, 1])), [[-5, -3, 0]])


@pytest.mark.parametrize("components, shape", [(2, (13, 37)), (2, (3, 5, 18)), (3, (4, 5, 18))])
def test_divergence_is_minus_the_adjoint(clkit, components, shape):
    values, field = noise(*shape, dtype=float), noise(components, *shape, dtype=float)
    gradient = forward_differences(values, range(-components, 0))
    assert np.vdot(values, clkit.array("divergence", field)) == pytest.approx(
        -np.vdot(gradient, field), rel=1e-12
    )


def test_divergence_of_the_gradient_is_the_laplacian(clkit):
    values = noise(45, 71)
    clkit.run("gradient", values, "-o", "gradient.fits")
    assert_close(
        clkit.array("divergence", "gradient.fits"), ndimage.laplace(values.astype(float), mode="nearest")
    )


def test_scale(clkit):
    values = noise(2, 2, 7, 33)
    values[0, 1, 2, 3] = np.nan
    factors = np.float32([-0.1, 0, 3, 1e10])
    assert_array_equal(clkit.array("scale", values, "--by", "-0.1"), values * factors[0], strict=True)
    assert_array_equal(
        clkit.array("scale", "--by", "-0.1,0,3,1e10", values), values * factors.reshape(2, 2, 1, 1)
    )


@pytest.mark.parametrize(
    "text",
    [
        "0.5\n-2\n3e1",
        "\ufeff0.5\r\n\r\n-2 \r\n+30\r\n",
        'First night\nfactor\n"0.5"\n"-2"\n"30"',
        "0.5,\n,\n-2;\n30",
    ],
)
def test_factors_from_a_file(clkit, text):
    Path("factors.txt").write_bytes(text.encode())
    result = clkit.array("scale", np.ones((3, 1, 1), np.float32), "--by", "@factors.txt")
    assert result.ravel().tolist() == [0.5, -2, 30]


@pytest.mark.parametrize(
    "text, status, cause",
    [
        ("0,5\n2", 2, "'0,5' is not one number"),
        ("NaN\n2", 2, "'NaN' is not a number"),
        ("factor", 2, "no line holds a number"),
        ("#DIV/0!\n2", 1, "2 planes, but --by gives 1"),
    ],
)
def test_doubtful_factors_are_refused(clkit, text, status, cause):
    Path("factors.txt").write_text(text)
    line = ("scale", noise(2, 3, 4), "--by", "@factors.txt", "-o", "out.npy")
    assert cause in clkit.early_refusal(*line, status=status)


def test_add(clkit):
    a, b = noise(3, 7, 33), noise(3, 7, 33, seed=1)
    assert_array_equal(clkit.array("add", a, b), a + b, strict=True)
    assert_array_equal(clkit.array("add", a, b, "--weight", "-0.5"), a - b / 2)


def test_either_input_can_call_for_double(clkit):
    a, b = noise(5, 6), noise(5, 6, dtype=float) / 3
    assert_array_equal(clkit.array("add", a, b), a + b, strict=True)
    assert_array_equal(
        clkit.array("add", a, b, "--precision", "single"), a + b.astype(np.float32), strict=True
    )
    assert clkit.array("add", a, a, "--precision", "double").dtype == np.float64


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (("add", noise(3, 4), noise(4, 3)), "input2.npy: its shape (4, 3) differs from (3, 4)"),
        (("scale", noise(3, 4, 5), "--by", "1,2"), "3 planes"),
        (("scale", noise(3, 4), "--by", "1e-60"), "--precision double"),
        (("gradient", noise(3, 4), "--axes", "1,-1"), "twice"),
        (("gradient", noise(3, 4), "--axes", "0,2"), "no axis 2"),
        (("divergence", noise(4, 5, 6)), "first axis"),
        (("divergence", noise(2, 4, 5, 6), "--axes", "0,1,2"), "first axis"),
    ],
)
def test_mismatches_are_refused(clkit, arguments, cause):
    assert cause in clkit.early_refusal(*arguments, "-o", "out.npy")
