"""The tuning numbers of what the teachers share."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    # Reference points
    most_real: int = 50_000
    """Real rows beyond these add time and no accuracy."""
    neighbours: int = 40
    """A made point moves toward some of this many, so that it follows the data's shape."""
    offsets: int = 3
    """How many of them it mixes. A point is held as those rows, so few take little memory."""
    reach: float = 0.65
    """The standard deviation of the multiples of those offsets."""
    spread_by_density: tuple[tuple[int, int], tuple[float, float]] = (120, 500), (1.0, 0.7)
    """The more rows there are for each column, the nearer to them fresh rows lie."""
    most_anchors: int = 20_000
    """More rows than these would only slow the search for neighbours."""
    outlier_share: float = 0.05
    """A regressor's points far from the data, where large coefficients would not cancel."""
    most_held_cells: int = 70_000_000
    """A limit on the memory of points that are kept, and not worked out each time."""
    clustered_points: int = 3000
    """Enough for k-means to place rows that the descent will move anyway."""

    # The learner's C
    close_enough: float = 0.01
    """A set with less error than this keeps the learner's own C, whatever a larger would give."""
    worth_a_pin: float = 2.0
    """How many times smaller a larger C must make the error."""
    most_strength: float = 100.0
    """How far a pin or a sample weight may lift an SVR's C. More would stall LIBSVM."""
    ample_penalty: float = 10.0
    """A C, over the kernel's height, at which a few rows reach an SVC's margins."""
    least_reach: float = 1.9
    """An SVC whose scores span less than this, of the 2 between its margins, needs balance."""

    # Judging a set
    judging_points: int = 15_000
    """A few hundred rows cannot tell 1% from 2%, so made points bring the count up."""
    judging_spread: float = 0.3
    """Nearer their rows than a teacher's points, so that they are about as hard as real rows."""
    rare_spread: float = 0.8
    """Fresh rows of a rare class lie far from the few that are known."""
    fewest_to_judge: int = 20
    """A class with fewer selection rows is judged on its building rows too."""
    class_margin: float = 0.7
    """The search aims at this share of the limit on a class, since fresh rows vary."""

    # The search by size
    resolution: float = 0.12
    """It stops at a bracket this narrow: closer sizes differ by less than two seeds do."""
    power: float = 1.3
    """Errors fall about as this power of the size, which says how far to jump."""

    # Taylor
    degrees_without_gain: int = 8
    """Degrees in a row that may fail to cut the error by a tenth: it does not fall steadily."""
    candidate_anchors: int = 400
    """Rows on each side that are tried as anchors. The cost is their square."""


BUDGET = Budget()
