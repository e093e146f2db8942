"""The tuning numbers of condensing. Scores are in units of the margin, or of the residuals."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reach:
    """How many nearby models are drawn, and how far they lie from the fitted one."""

    count: int
    spread: float
    """As a multiple of the fit's sampling error."""
    kink: float
    """The width over which a hinge is rounded."""


@dataclass(frozen=True)
class Budget:
    # The metric
    landmarks: tuple[int, int] = 500, 1500
    """Two for each row of the set, within these. Fewer miss detail; a step costs their square."""
    landmark_cells: int = 1_500_000
    """With many scores each gets fewer landmarks, so that their squares sum to about this."""
    fewest_landmarks: int = 24
    rank: float = 1e-7
    """A landmark that adds less than this share of its kernel function would add only rounding."""
    most_columns: int = 1500
    """A linear model with more columns is read at landmarks, as a kernel is."""
    hessian_cells: int = 30_000_000
    """So is one with so many scores that their Hessians would hold more numbers than this."""
    kink: float = 0.3
    """A hinge has no curvature, so the metric takes it from one that is rounded this widely."""
    least_curvature: float = 0.01
    """As a share of the mean. Rows that the model is sure of may matter once it has moved."""

    # The nearby models
    scales: tuple[float, float] = 0.2, 1.5
    """The models' distances span this range, since a batch may be small or large."""
    tilt: float = 0.1
    """Models also stretch their scores and shift their intercepts by this much, as drift does."""
    rebalancing: float = 0.5
    """Under "balanced" class weights, models also move each class's log cost by this much."""
    sampling_error: tuple[float, float] = 0.15, 1.5
    """Limits on it. Drift moves a model however many rows it has."""
    largest_exponent: float = 2.0
    """Under a log link no score moves further, or a few outlying rows would make all the error."""
    smooth_centre: float = 3.0
    """The weight of the fitted model beside all the others together."""
    stepped_centre: float = 0.5
    """The same under a hinge, whose rounded slope there is only an estimate."""
    quadratic_centre: float = 0.1
    """The same under least squares, where the others test the Hessian, which holds everywhere."""
    flat: float = 0.1
    """The weight of a model that is inside every margin, beside one that was drawn. No other sees
    the rows far beyond a hinge, which hold most of the weight and resist a large shift."""
    student: float = 3.0
    """The weight of a model that an earlier draft trained, beside one that was drawn."""
    batch: float = 0.01
    """Every other student meets this share of the data too, as after an update."""
    choosing: Reach = Reach(192, 0.8, 0.15)
    starting: Reach = Reach(96, 0.5, 0.1)
    """For choosing rows that go on to move, and so should start near where they will end."""
    moving: Reach = Reach(48, 0.5, 0.07)
    """Rows that move can match more closely, so they aim at nearer models, new in each stage."""

    # Choosing rows
    candidates: int = 4000
    """Their overlaps are held as a square matrix."""
    stepped_candidates: int = 2000
    """Fewer will do for made rows under a hinge, where no single row can pull far."""
    mixing: float = 0.25
    """How far a made candidate lies from its row, as a share of the way to the neighbours."""
    farthest: float = 0.15
    """A limit on that distance, in widths of a Gaussian kernel."""
    regrowths: int = 10
    """Rows whose weights turn negative are dropped, so a choice may stop short of its size."""
    swap_cells: int = 1_500_000
    """Rounds of swaps, at most 4, times the square of the size."""

    # Moving rows
    steps: int = 150
    stage: int = 10
    """Steps after which the students and the nearby models are renewed."""
    most_groups: int = 30
    """An SVC with more pairs of classes than this takes fewer steps."""
    probes: int = 4
    """Random directions from which the diagonal of the Hessian is estimated."""
    damping: float = 0.1
    """As a share of that diagonal's median. Light rows would otherwise fly about."""

    # The size, where none is given
    rows_a_parameter: int = 3
    """A kernel model needs a few rows for each effective parameter."""
    least_rows: int = 64
    curvature_rows: int = 600
    """A linear model's Hessian takes the square of its parameters, but this many come close."""
    good: float = 0.02
    """A set with a larger error, alone or after the trial batch, is doubled."""
    doublings: int = 2


BUDGET = Budget()
