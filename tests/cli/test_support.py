"""docs/support.md says what runs. support_table.py writes it anew."""

import pytest
from support_table import BACK_ENDS, ROWS, cases_of, cell, cells_on_page, lack_of, table_of, table_on_page


def test_the_page_has_every_row_and_no_other():
    assert list(cells_on_page()) == ROWS
    assert table_on_page() == table_of(cells_on_page())


@pytest.fixture(scope="module", params=ROWS)
def row(request, tmp_path_factory):
    return request.param, cases_of(request.param, tmp_path_factory.mktemp("support"))


@pytest.mark.parametrize("device", BACK_ENDS)
def test_a_cell_is_true(row, device):
    if lack := lack_of(device):
        pytest.skip(lack)
    name, cases = row
    assert cell(cases, device) == cells_on_page()[name][device]
