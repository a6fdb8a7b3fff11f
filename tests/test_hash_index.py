"""HashIndex on planted sites and on proteins, and its files."""

import csv
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pycongeal as pc
from bench import data
from bench.landmarks import random_pose

HashIndex = pc.points.HashIndex
KINDS = ["C", 7, ("HIS", "NE2"), ("nested", (1, "é")), "7"]


def summary(hits):
    return [(hit.name, hit.rmsd, hit.transform, hit.correspondences.tolist()) for hit in hits]


@pytest.fixture
def filled(rng):
    """An index whose set "k" holds the site's first k points, and the site with its labels."""
    site, labels = rng.random((10, 3)) * 10, KINDS * 2
    index = HashIndex(tolerance=0.3)
    for kept in (4, 7, 10, 8):
        points = np.vstack([site[:kept] + rng.normal(0, 0.03, (kept, 3)), rng.random((50, 3)) * 20])
        index.add(str(kept), random_pose(rng, 3)(points), labels[:kept] + KINDS * 10)
    return index, site, labels


def test_partial_hits_are_ranked(filled):
    index, site, labels = filled
    hits = index.query(site, labels, min_matched=6)
    assert (len(index), index.names) == (4, ["4", "7", "10", "8"])
    assert [hit.name for hit in hits] == ["10", "8", "7"]
    for hit in hits:
        assert hit.ok
        assert hit.rmsd < 0.1
        np.testing.assert_array_equal(hit.correspondences.T, [np.arange(int(hit.name))] * 2)
    assert len(index.query(site, labels, min_matched=4)) == 4
    assert len(index.query(site, labels, min_matched=10)) == 1
    assert summary(index.query(site, labels)) == summary(hits[:2])
    assert summary(index.query(site, labels, count=1)) == summary(hits[:1])
    assert index.query(site, ["unknown"] * 10) == []
    assert index.query(site * [1, 1, -1], labels, min_matched=8) == []


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("part", ["patch", "sparse", "three", "larger"])
def test_a_part_of_an_unlabelled_set_is_found(rng, dims, part):
    sets = rng.random((3, 300, dims))
    index = HashIndex(tolerance=0.002)
    for name, points in zip("abc", sets, strict=True):
        index.add(name, points)
    rows = {
        "patch": np.argsort(np.linalg.norm(sets[1] - 0.5, axis=1))[:25],
        "sparse": np.arange(8),
        "three": np.arange(3),
        "larger": np.arange(300),
    }[part]
    extra = rng.random((100 if part == "larger" else 0, dims)) + 1
    pose = random_pose(rng, dims)
    hit = index.query(pose(np.vstack([sets[1, rows], extra])))[0]
    assert hit.name == "b"
    np.testing.assert_array_equal(hit.correspondences[:, 1], rows)
    np.testing.assert_allclose(hit.transform.matrix, pose.inverse.matrix, atol=1e-8)


def test_a_chance_hit_is_not_ok(rng):
    index = HashIndex(tolerance=0.1)
    index.add("dense", rng.random((300, 3)))
    (hit,) = index.query(rng.random((5, 3)) / 2)
    assert not hit.ok


@pytest.mark.parametrize("tolerance", [1.5, 2.0])
def test_true_triads_rank_first(tolerance):
    pytest.importorskip("gemmi")
    folder = data.locate("points/proteins", "the Protein Data Bank")
    index, atoms, triads = HashIndex(tolerance), {}, {}
    for row in csv.DictReader((folder / "triads.csv").read_text().splitlines()):
        cloud = atoms[row["file"]] = pc.io.read_points(folder / row["file"])
        index.add(row["file"], cloud.points, cloud.attributes["label"])
        if row["ser"]:
            triads[row["file"]] = {int(row[role][2:]) for role in ("ser", "his", "asp")}
    cloud = atoms["4cha.pdb.gz"]
    fields = cloud.attributes
    site = (
        np.isin(fields["chain"], ["B", "C"])
        & np.isin(fields["residue_number"], [195, 57, 102])
        & ~np.isin(fields["atom_name"], ["N", "CA", "C", "O"])
        & ~np.isin(fields["label"], ["HIS:CB", "ASP:CB"])
    )
    assert site.sum() == 10
    found = {
        hit.name: set(atoms[hit.name].attributes["residue_number"][hit.correspondences[:, 1]])
        for hit in index.query(cloud.points[site], fields["label"][site], count=12)
    }
    assert found == triads


def test_files_and_pickles_keep_everything(filled, tmp_path):
    index, site, labels = filled
    index.save(tmp_path / "sites.npz")
    for copy in (HashIndex.load(tmp_path / "sites.npz"), pickle.loads(pickle.dumps(index))):
        assert (copy.names, copy.tolerance) == (index.names, 0.3)
        assert summary(copy.query(site, labels)) == summary(index.query(site, labels))
        copy.add("site", site, labels)
        assert copy.query(site, labels)[0].name == "site"


def test_empty_and_unlabelled_indexes_are_saved(rng, tmp_path):
    index, points = HashIndex(0.01), rng.random((9, 2))
    for names in ([], ["flat"]):
        for name in names:
            index.add(name, points)
        index.save(tmp_path / "index")
        assert [hit.name for hit in HashIndex.load(tmp_path / "index").query(points)] == names


@pytest.mark.parametrize(
    "damage",
    [
        {"sizes": np.array([1, 2, 3, 4])},
        {"codes": np.array([0, 99])},
        {"points": np.zeros(7)},
        {"tolerance": np.array(-1.0)},
        {"tolerance": np.array("wide")},
        {"text": np.frombuffer(b"[1", np.uint8)},
        {"text": np.frombuffer(b'{"names": 3, "labels": [{}]}', np.uint8)},
        {"format_version": np.array(99)},
        None,
    ],
)
def test_a_damaged_file_is_a_value_error(filled, tmp_path, damage):
    path = tmp_path / "sites.npz"
    filled[0].save(path)
    if damage is None:
        path.write_bytes(path.read_bytes()[:-100])
    else:
        with np.load(path) as file:
            fields = {**file, **damage}
        np.savez(path, **fields)
    with pytest.raises(ValueError, match=r"sites\.npz"):
        HashIndex.load(path)


def test_queries_run_beside_each_other_and_beside_adds(filled, rng):
    index, site, labels = filled
    expected = summary(index.query(site, labels, workers=1))
    with ThreadPoolExecutor(4) as pool:
        jobs = [
            (
                pool.submit(index.add, f"more {k}", rng.random((99, 3)), [k + 0.5] * 99),
                pool.submit(index.query, site, labels, workers=1 + k % 3),
            )
            for k in range(40)
        ]
    for added, queried in jobs:
        added.result()
        assert summary(queried.result()) == expected
    assert len(index) == len(set(index.names)) == 44


def test_threads_share_the_frames_that_common_labels_need(rng):
    points, labels = rng.random((3000, 3)) * 40, rng.integers(0, 3, 3000)
    index = pc.points.HashIndex(0.2)
    index.add("one", points, labels)
    site = np.argsort(np.linalg.norm(points - points[0], axis=1))[:12]
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda shift: index.query(points[site] + shift, labels[site]), range(4))
    for (hit,) in found:
        assert hit.ok
        assert hit.correspondences[:, 1].tolist() == site.tolist()


def test_a_search_that_is_cut_short_warns(rng):
    index = HashIndex(0.01)
    index.add("large", rng.random((3000, 3)))
    with pytest.warns(RuntimeWarning, match="'large'.*cut short"):
        index.query(rng.random((20, 3)), time_limit=1e-6)


def test_bad_input_is_refused_and_changes_nothing(filled, tmp_path):
    index, site, labels = filled
    for message, call in [
        ("tolerance", lambda: HashIndex(0)),
        ("labels are needed", lambda: index.add("bare", site)),
        ("labels are needed", lambda: index.query(site)),
        ("2-D but the index is 3-D", lambda: index.add("flat", site[:, :2], labels)),
        ("a label for each", lambda: index.query(site, labels[:3])),
        ("at least 3", lambda: index.query(site[:2], labels[:2])),
        ("min_matched", lambda: index.query(site, labels, min_matched=2)),
        ("no points", lambda: index.add("none", site[:0], [])),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert index.names == ["4", "7", "10", "8"]
    index.add("odd", site, [frozenset()] * 10)
    with pytest.raises(TypeError, match="to be saved"):
        index.save(tmp_path / "odd.npz")
