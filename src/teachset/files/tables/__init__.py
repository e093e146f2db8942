"""Tables as people save them: CSV and TSV, Excel, and LIBSVM's format."""

from teachset.files.tables.names import find_column, match_columns
from teachset.files.tables.reader import read_table
from teachset.files.tables.table import Table, TableOptions

__all__ = ["Table", "TableOptions", "find_column", "match_columns", "read_table"]
