"""Tables as people save them: CSV and TSV, Excel, and LIBSVM's format."""

from teachset.tables.names import find_column, match_columns
from teachset.tables.reader import read_table
from teachset.tables.table import Table, TableOptions

__all__ = ["Table", "TableOptions", "find_column", "match_columns", "read_table"]
