from pathlib import Path
from typing import get_args

import pytest

from clustering.sources.dataset import REJECT_COLUMNS
from clustering.sources.options import Format, ImportOptions
from clustering.sources.summary import Hint
from clustering.sources.table import Kind

PAGE = Path(__file__).parents[2] / "docs" / "data.md"


@pytest.mark.parametrize(
    "names", [ImportOptions.model_fields, get_args(Format), get_args(Kind), get_args(Hint), REJECT_COLUMNS]
)
def test_every_option_format_type_remark_and_reject_column_is_documented(names):
    text = PAGE.read_text(encoding="utf-8")
    assert [name for name in names if f"`{name}`" not in text] == []
