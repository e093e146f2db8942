"""Pictures of teaching sets. Each function takes matplotlib axes, and returns them."""

from teachset.plot.boundaries import boundary
from teachset.plot.curves import curve
from teachset.plot.tables import rows

__all__ = ["boundary", "curve", "rows"]
