"""The findings' tables as `pages/views/findings.js` takes them."""

from bpetools.metrics.core.columns import Row
from bpetools.report.findings.finding import FindingTable


def table_data(table: FindingTable) -> Row:
    """Columns and rows for `showTable`. A row has each cell's value, and its text as KEY_text."""
    cell_rows = [*table.rows, *table.apart]
    rows: list[Row] = [{"lossy": place >= len(table.rows)} for place in range(len(cell_rows))]
    columns = []
    for index, heading in enumerate(table.headings):
        cells = [row[index] for row in cell_rows]
        is_interval = any(cell.high is not None for cell in cells)
        key = f"column{index}_low" if is_interval else f"column{index}"
        columns.append({"key": key, "heading": heading})
        for row, cell in zip(rows, cells, strict=True):
            row[key] = cell.value if table.is_numeric(index) else cell.text or None
            row[f"{key}_text"] = cell.text
            if is_interval:
                row[f"column{index}_high"] = cell.high
        if any(cell.mark for cell in cells):  # a column of its own, which a CSV file then has too
            columns.append({"key": f"mark{index}", "heading": "Note"})
            for row, cell in zip(rows, cells, strict=True):
                row[f"mark{index}"] = cell.mark or None
                row[f"mark{index}_text"] = cell.mark
    return {"columns": columns, "rows": rows}
