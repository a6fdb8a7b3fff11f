import re

import numpy as np
import pytest

from pycongeal._weights import MAX_BYTES, SHIPPED, Weights, load_weights, save_weights

LAYERS = [[0, 1, 2, 3, 2], [0, 2, 3, 1, 1], [1, 1, 2, 3, 1]]
COUNT = (18 + 2) + (6 + 3) + (18 + 2)


def int32(values):
    return np.array(values, "<i4")


@pytest.fixture
def weights(rng):
    return Weights(32, int32([0, 4]), int32(LAYERS), rng.standard_normal(COUNT, np.float32))


@pytest.fixture
def path(tmp_path, weights):
    save_weights(tmp_path / "net.npz", weights)
    return tmp_path / "net.npz"


def rewrite(path, write=np.savez, **changes):
    with np.load(path) as file:
        arrays = dict(file) | changes
    write(path, **{name: array for name, array in arrays.items() if array is not None})


def refused(path, reason):
    with pytest.raises(ValueError, match=f"{re.escape(str(path))}: .*{reason}"):
        load_weights(path)


def test_round_trip(path, weights):
    np.testing.assert_equal(tuple(load_weights(path)), tuple(weights))
    assert list(path.parent.iterdir()) == [path]


def test_the_arrays_are_those_of_the_format(path, weights):
    save_weights(path, weights._replace(staging=[0, 4], weights=weights.weights.astype(">f8")))
    with np.load(path) as file:
        assert {name: (array.dtype.str, array.shape) for name, array in file.items()} == {
            "format_version": ("<i4", ()),
            "side": ("<i4", ()),
            "staging": ("<i4", (2,)),
            "layers": ("<i4", (3, 5)),
            "weights": ("<f4", (COUNT,)),
        }
        assert file["format_version"] == 1


def test_shipped_weights_are_small():
    assert load_weights(SHIPPED).side == 64
    assert SHIPPED.stat().st_size < 10**6


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"format_version": int32(2)}, "newer"),
        ({"format_version": None}, "not a pycongeal file"),
        ({"layers": None}, "'layers' is missing"),
        ({"side": np.float32(32)}, "side must be little-endian int32"),
        ({"side": int32(0)}, "side must be from"),
        ({"side": int32(4)}, "too coarse"),
        ({"staging": int32([])}, "staging must be"),
        ({"staging": int32([5])}, "staging must be"),
        ({"staging": int32([-1])}, "staging must be"),
        ({"layers": int32(LAYERS)[:, :4]}, "rows of 5"),
        ({"layers": int32(LAYERS[::-1])}, "count up from 0"),
        ({"layers": int32([[-1, 1, 2, 3, 1]])}, "count up from 0"),
        ({"layers": int32([[0, 3, 2, 3, 1]])}, "takes 3 channels but is given 1"),
        ({"layers": int32([[0, 1, 2**31 - 1, 3, 1]])}, "1 to 512 channels"),
        ({"layers": int32([[0, 1, 2, 5, 1]])}, "kernel of 1 or 3"),
        ({"layers": int32([[0, 1, 2, 3, 0]])}, "stride of 1 or 2"),
        ({"layers": int32([[0, 1, 2, 3, 1], [1, 1, 2, 3, 2]])}, "coarse to fine"),
        ({"layers": int32([[0, 1, 512, 3, 1]] + 9 * [[0, 512, 512, 3, 1]])}, "the limit is"),
        ({"weights": np.zeros(COUNT - 1, "<f4")}, f"need {COUNT} weights"),
        ({"weights": np.zeros(COUNT, ">f4")}, "little-endian float32"),
        ({"weights": np.full(COUNT, np.nan, "<f4")}, "not finite"),
        ({"weights": np.array([{}])}, "damaged"),
    ],
)
def test_inconsistent_files_are_refused(path, changes, reason):
    rewrite(path, **changes)
    refused(path, reason)


def test_truncated_files_are_refused(path):
    whole = path.read_bytes()
    for length in range(0, len(whole), 97):
        path.write_bytes(whole[:length])
        refused(path, "truncated")


def test_a_changed_bit_is_noticed(path, weights):
    content = bytearray(path.read_bytes())
    content[content.index(weights.weights.tobytes())] ^= 1
    path.write_bytes(content)
    refused(path, "damaged")


def test_a_small_file_that_unpacks_to_a_huge_one_is_refused(path):
    rewrite(path, np.savez_compressed, weights=np.zeros(MAX_BYTES // 4, "<f4"))
    refused(path, f"the limit is {MAX_BYTES}")


def test_bad_weights_do_not_replace_a_good_file(path, weights):
    with pytest.raises(ValueError, match="not finite"):
        save_weights(path, weights._replace(weights=np.full(COUNT, np.inf)))
    np.testing.assert_array_equal(load_weights(path).weights, weights.weights)
