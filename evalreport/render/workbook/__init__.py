"""report.xlsx: the report's tables as a person reads them, a sheet for each topic."""

from evalreport.render.workbook.seal import is_workbook
from evalreport.results import Results

__all__ = ["is_workbook", "workbook"]


def workbook(results: Results) -> bytes:
    """The same results give the same bytes."""
    # A run that only asks whose file this is loads neither the sheets nor xlsxwriter.
    from evalreport.render.workbook.contents import contents
    from evalreport.render.workbook.writer import write

    return write(contents(results))
