import pytest

from facetry.core.mesh.contents import renamed_groups


@pytest.mark.parametrize(
    ("then", "now", "weights_moved", "expected"),
    [
        ("ab", "ax", False, {"b": "x"}),
        ("ab", "ba", False, {"a": "b", "b": "a"}),
        ("ab", "ba", True, {}),
        ("abc", "bax", True, {"c": "x"}),
        ("abc", "bc", False, {}),
        ("ab", "xbc", False, {"a": "x"}),
    ],
)
def test_renamed_groups_are_told_from_reordered_ones(then, now, weights_moved, expected):
    assert renamed_groups(list(then), list(now), lambda: weights_moved) == expected
