"""After the plant changes, the published forecast finds its way back by itself."""

import pytest

from tests.service.recovery import CHANGES, errors_around_changes, ratio

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def runs():
    """Two hours of one plant vary by a tenth through luck, so six are pooled. No network is fine-tuned."""
    return [errors_around_changes(seed, fine_tune=False) for seed in range(1, 7)]


@pytest.mark.parametrize("change", CHANGES)
def test_six_hours_after_a_change_the_error_is_within_a_fifth_of_its_old_level(runs, change):
    assert ratio(runs, change, (6, 8)) < 1.2
