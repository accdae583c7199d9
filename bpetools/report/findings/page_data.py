"""The findings' tables as `pages/views/findings.js` takes them."""

from bpetools.metrics.core.columns import Row
from bpetools.report.findings.finding import FindingTable


def table_data(table: FindingTable) -> Row:
    """Columns and rows for `showTable`. A row has each cell's value, and its text as KEY_text.

    A column's `name` heads it in a CSV file, where one that belongs to a figure is named after it.
    """
    cell_rows = [*table.rows, *table.apart]
    rows: list[Row] = [{"lossy": place >= len(table.rows)} for place in range(len(cell_rows))]
    columns = []
    for index, heading in enumerate(table.headings):
        cells = [row[index] for row in cell_rows]
        is_interval = any(cell.high is not None for cell in cells)
        key = f"column{index}_low" if is_interval else f"column{index}"
        name = heading
        if is_interval or index in table.paired_columns:
            name = f"{table.headings[index - 1]}, {'low' if is_interval else heading}"
        column: Row = {"key": key, "heading": heading, "name": name}
        if is_interval:
            column["high"] = f"column{index}_high"
        columns.append(column)
        for row, cell in zip(rows, cells, strict=True):
            row[key] = cell.value if table.is_numeric(index) else cell.text or None
            row[f"{key}_text"] = cell.text
            if is_interval:
                row[f"column{index}_high"] = cell.high
        if any(cell.mark for cell in cells):  # a column of its own, which a CSV file then has too
            columns.append({"key": f"mark{index}", "heading": "Note", "name": f"{name}, note"})
            for row, cell in zip(rows, cells, strict=True):
                row[f"mark{index}"] = cell.mark or None
                row[f"mark{index}_text"] = cell.mark
    return {"columns": columns, "rows": rows}
