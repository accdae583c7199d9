"""Using the report's page as a reader does, and reading what it shows."""

import re

import pytest

CELLS = """table => [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))"""
KEYS = """table => [...table.querySelectorAll("th button")].map(one => one.dataset.column)"""


def control(page, section, key):
    return page.locator(f'#{section} [data-key="{key}"]').first


def choose(page, section, **choices):
    for key, value in choices.items():
        found = control(page, section, key.replace("_", "-"))
        if isinstance(value, bool):
            found.set_checked(value)
        elif found.evaluate("node => node.tagName") == "SELECT":
            found.select_option(value=str(value))
        else:
            found.fill(str(value))
        page.wait_for_selector("body:not([aria-busy])")


def shown(page, name):
    """A table's rows, by the keys of its columns."""
    table = page.locator(f"#table-{name} table")
    return [dict(zip(table.evaluate(KEYS), row, strict=True)) for row in table.evaluate(CELLS)[1:]]


def figures_in(text):
    """Its numbers, each equal to whatever rounds to it."""
    found = []
    for digits, decimals, scale in re.findall(r"([-+]?\d[\d,]*(?:\.(\d+))?)(%|e-\d+|)", text):
        unit = 0.01 if scale == "%" else float(f"1{scale}")
        error = 0.500001 * unit / 10 ** len(decimals)
        found.append(pytest.approx(unit * float(digits.replace(",", "")), abs=error))
    return found


def assert_agree(cells, row):
    """Every cell whose key is a numeric column of the stored row; an interval by both ends."""
    keys = [key for key in cells if type(row.get(key)) in (int, float)]
    assert keys
    for key in keys:
        ends = [row[key.replace("_low", "_high")]] if key.endswith("_low") else []
        assert [row[key], *ends] == figures_in(cells[key]), (key, cells, row)


def assert_table(page, name, rows):
    cells = shown(page, name)
    assert len(cells) == len(rows) > 0
    for own, row in zip(cells, rows, strict=True):
        assert_agree(own, row)
    return cells


def stored(results, table, **where):
    return [row for row in results.table(table).to_pylist() if where.items() <= row.items()]
