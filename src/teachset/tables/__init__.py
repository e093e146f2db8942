"""Tables as people save them: CSV and its kin, Excel, ARFF, and LIBSVM's format."""

from teachset.tables.reader import read_table
from teachset.tables.table import Table, TableOptions, find_column

__all__ = ["Table", "TableOptions", "find_column", "read_table"]
