from itertools import permutations

import numpy as np
import pytest

from clustering.analysis.flows import count_flows
from clustering.analysis.matching import match_centers, match_members


def pairs(matching):
    return dict(zip(matching.source.tolist(), matching.target.tolist(), strict=True))


def line(*positions):
    return np.array(positions, float)[:, None]


def test_a_common_drift_keeps_the_order_where_nearest_first_would_not():
    matching = match_centers(line(0, 10, 20), line(26, 6, 16))
    assert pairs(matching) == {1: 2, 2: 3, 3: 1}
    assert matching.quality == pytest.approx([0.4] * 3)
    assert matching.poor.all()


def test_a_newcomer_does_not_displace_clusters_that_stayed():
    matching = match_centers(line(0, 10, 20), line(10, 21, 31))
    assert pairs(matching) == {1: 3, 2: 1, 3: 2}
    assert matching.poor.tolist() == [True, False, False]


def test_centres_of_different_k_leave_the_extra_ones_single():
    assert pairs(match_centers(line(0, 10), line(50, 9, 1))) == {1: 3, 2: 2}
    assert pairs(match_centers(line(50, 9, 1), line(0, 10))) == {2: 2, 3: 1}
    assert match_centers(line(3), line(8)).quality.tolist() == [1]


@pytest.mark.parametrize("seed", range(20))
def test_members_are_matched_as_well_as_by_trying_every_pairing(seed):
    random = np.random.default_rng(seed)
    source, target = random.integers(1, 5, 25), random.integers(1, 6, 25)
    found = match_members(count_flows(source, target))

    def together(paired):
        return sum(np.sum((source == a) & (target == b)) for a, b in paired)

    assert together(pairs(found).items()) == max(together(enumerate(each, 1)) for each in permutations(range(1, 6), 4))
    for (a, b), quality in zip(pairs(found).items(), found.quality, strict=True):
        assert quality == pytest.approx(np.sum((source == a) & (target == b)) / np.sum((source == a) | (target == b)))


def test_a_cluster_whose_rows_are_all_taken_stays_single():
    flows = count_flows(np.array([1, 1, 2, 3]), np.array([2, 2, 2, 1]))
    assert pairs(match_members(flows)) == {1: 2, 3: 1}
