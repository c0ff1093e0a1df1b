import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from facetry.core.arrays import blend, first_equal, ragged_blocks, ragged_ranges
from facetry.core.graphs import components, cycles, labelled_cycles, orbits, reachable, two_colouring
from facetry.core.hashing import fingerprint, mix
from facetry.core.jobs import finish, portion


def test_ragged_ranges():
    assert ragged_ranges(np.array([5, 0, 9]), np.array([2, 0, 3])).tolist() == [5, 6, 9, 10, 11]


def test_ragged_blocks_cover_everything_once():
    costs = np.array([1, 10**6, 1, 1, 3 * 10**5, 0])
    cut = [list(range(6))[block] for block in ragged_blocks(costs)]
    assert [item for block in cut for item in block] == list(range(6)) and len(cut) > 2


@given(st.lists(st.integers(0, 5)))
def test_first_equal(keys):
    assert first_equal(np.array(keys)).tolist() == [keys.index(key) for key in keys]


@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29))))
def test_components_agree_with_merging_sets(links):
    sets = [{item} for item in range(30)]
    for a, b in links:
        merged = sets[a] | sets[b]
        sets = [merged if item in merged else sets[item] for item in range(30)]
    a, b = np.array(links, np.int32).reshape(-1, 2).T
    assert components(a, b, 30).tolist() == [min(members) for members in sets]


@given(st.permutations(range(20)), st.sets(st.integers(0, 19), max_size=4))
def test_orbits_agree_with_walking(successors, cuts):
    successors = [-1 if item in cuts else ahead for item, ahead in enumerate(successors)]

    def leader(item):
        seen = []
        while item >= 0 and item not in seen:
            seen.append(item)
            item = successors[item]
        return seen[-1] if item < 0 else min(seen)

    assert orbits(np.int32(successors)).tolist() == [leader(item) for item in range(20)]


@given(st.permutations(range(40)), st.integers(0, 10**6))
def test_cycles_agree_with_walking(successors, seed):
    successors = np.int32(successors)
    starts, order = cycles(successors)
    runs = np.split(order, starts[1:-1])
    assert sorted(order) == list(range(40))
    assert all(run[0] == run.min() and np.array_equal(successors[run], np.roll(run, -1)) for run in runs)

    labels = np.empty(40, np.int32)
    labels[order] = np.repeat(np.random.default_rng(seed).integers(0, 4, len(runs)), np.diff(starts))
    firsts = np.full(4, -1)
    firsts[labels] = np.arange(40)
    bounds, order, extra = labelled_cycles(successors, labels, firsts)
    found = [run for run in np.split(order, np.union1d(bounds, extra)) if len(run)]
    assert len(found) == len(runs) and all(np.array_equal(successors[run], np.roll(run, -1)) for run in found)
    assert np.array_equal(labels[order], np.sort(labels))


@given(st.lists(st.tuples(st.integers(0, 14), st.integers(15, 29))), st.permutations(range(30)))
def test_a_bipartite_graph_gets_two_colours(links, names):
    a, b = np.int32(names)[np.array(links, np.int32).reshape(-1, 2).T]
    leaders, colours = two_colouring(a, b, 30)
    assert (colours[a] != colours[b]).all() and np.array_equal(leaders, components(a, b, 30))


@given(st.integers(1, 60))
def test_blend_is_a_product_on_either_path(count):
    random = np.random.default_rng(count)
    weights, values = random.random((7, 4)), random.random((count, 4, 3))
    np.testing.assert_allclose(blend(weights, values), np.einsum("pk,bkc->bpc", weights, values))


def test_mix_spreads_neighbouring_rows():
    hashes = mix(*np.indices((40, 40, 40)).reshape(3, -1))
    assert len(np.unique(hashes)) == 40**3
    assert abs((hashes & np.uint64(1)).mean() - 0.5) < 0.01


@given(st.integers(0, 29_999), st.integers(0, 29_999))
def test_fingerprint_notices_edits_swaps_and_sign_flips(a, b):
    values = np.arange(1, 30_001, dtype=np.float32)
    flipped, swapped = values.copy(), values.copy()
    flipped[[a, b]] *= -1
    swapped[[a, b]] = values[[b, a]]
    assert fingerprint(values) == fingerprint(values.copy()) != fingerprint(flipped)
    assert (fingerprint(swapped) == fingerprint(values)) == (a == b)


def test_a_portion_rescales_progress_and_keeps_the_result():
    def job():
        yield from (0.0, 0.5, 1.0)
        return "done"

    assert list(portion(job(), 0.5, 1.0)) == [0.5, 0.75, 1.0]
    assert finish(portion(job(), 0, 1)) == "done"


def test_a_walk_is_breadth_first_and_survives_cycles():
    graph = {"a": "bc", "b": "da", "c": "dc", "d": "", "e": "a"}
    assert reachable("aa", graph.get) == list("abcd")


def test_first_equal_among_keys_that_fight_for_slots():
    keys = np.random.default_rng(0).integers(-3000, 3000, 10_000, np.int64) << 32
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    assert np.array_equal(first_equal(keys), firsts[numbers])
