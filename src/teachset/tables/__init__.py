"""Tables as people save them: CSV and its kin, Excel, Parquet, JSON lines, ARFF and LIBSVM."""

from teachset.tables.reader import read_table
from teachset.tables.table import Table, TableOptions, find_column

__all__ = ["Table", "TableOptions", "find_column", "read_table"]
