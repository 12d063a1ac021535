from pathlib import Path

import pytest

from clustering.kmeans.options import KMeansOptions

PAGE = Path(__file__).parents[2] / "docs" / "algorithm.md"


@pytest.mark.parametrize("option", KMeansOptions.model_fields)
def test_every_option_is_documented(option):
    assert f"`{option}`" in PAGE.read_text().split("## Options")[1]
