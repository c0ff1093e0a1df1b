import numpy as np
import pytest

from facetry.core.space.boxes import near_any


@pytest.mark.parametrize("depth", [1, 0], ids=["solid", "flat"])
def test_near_any_keeps_every_box_that_meets_another_and_few_besides(depth):
    random, scale = np.random.default_rng(0), np.array([[1], [1], [depth]])
    boxes, others = (
        (random.random((3, count)) + [[[0]], [[0.05]]] * random.random((3, count))) * scale
        for count in (8000, 20)
    )
    meets = ((boxes[1, :, :, None] >= others[0, :, None]) & (boxes[0, :, :, None] <= others[1, :, None])).all(
        0
    )
    found = near_any(boxes, others)
    assert set() < set(np.flatnonzero(meets.any(axis=1))) <= set(found) and len(found) < 3000
