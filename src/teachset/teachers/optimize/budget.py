"""`Optimize`'s tuning numbers. A pair is a first and a last value, or a least and a most."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Budget:
    # A classifier's steps
    steps: int = 360
    """About a usual descent. Fewer steps cannot overfit, so they get fewer reference points too."""
    held_back: int = 8
    """One made point in this many takes no part in the steps, and tells when they stop paying."""
    least_gain: float = 0.1
    """The share of those points' error that must go, for stages to count as a gain."""
    stages_to_gain: tuple[int, int] = 2, 4
    """How many stages have to do so: for a soft margin, and for a hard one, which gains by fits."""
    early_lateness: tuple[float, ...] = 0.0, 0.125, 0.25, 0.375, 0.5
    """The first stages are smooth, so that rows can travel."""
    steady_lateness: float = 0.75
    """The others stay at this, since a change of lateness would pass for a gain."""
    most_steps: int = 1200
    """A limit on the time, where every stage gains."""
    sketch_steps: int = 120
    """For each size of a search, most of which are thrown away, and before categories are fixed."""
    most_growth: float = 1.4
    """A set that must grow by more than this factor is a worse start than none."""
    steps_a_stage: int = 50
    """Between real refits, each of which also draws a fresh sample against overfitting."""
    steps_a_round: int = 15
    """After each round of flips or of rounding, for the free cells to make up for it."""

    # A classifier's reference points
    points_a_column: int = 4000
    """The more columns there are to fit, the more points it takes not to overfit."""
    made_points: tuple[int, int] = (25_000, 100_000)
    """The range of their number, since the target must score each."""
    most_cells: int = 50_000_000
    """A limit on their memory."""
    sample_a_coordinate: int = 20
    """A stage's points for each number that it moves, again against overfitting."""
    sample_points: tuple[int, int] = (8000, 24_000)
    """The range of a stage's points, which sets the cost of a step."""
    sample_share: tuple[float, float] = 0.35, 1.0
    """Early stages are far from the optimum, and so need only a share of those."""
    few_rivals: int = 30
    """With more rivals, a class is scored only against those that compete with it."""
    most_rivals: int = 16
    """How many those may be, which keeps a step's cost linear in the classes."""
    competing_share: float = 0.995
    """The share of a class's curvature that they must cover."""

    # A classifier's rows
    barrier: tuple[float, float] = 3e-2, 3e-4
    """A high barrier gives idle rows a gradient, and a low one gives the real learner's optimum."""
    hard_margin: float = 1e6
    """A C this far above a typical dual coefficient stands in for an infinite one."""
    well_used: float = 0.85
    """A set with less than this share of its allowance is built again with a smaller pinned C."""
    softening: float = 8.0
    """How many times smaller. More rows then lie inside the margin, where each has a weight."""
    most_softenings: int = 3
    """By then every row does."""
    wrong_side_cost: float = 0.2
    """The share of the loss that is given up so that rows do not seem mislabelled."""
    margin_candidates: int = 600
    """Points near the margin that are weighed as new rows. The cost is their square."""
    margin_points: int = 3000
    """Reference points on which they are weighed, which must outnumber them well."""

    # A regressor
    regressor_steps: int = 300
    """The usual descent. It needs fewer steps, since each solves for the best coefficients."""
    regressor_steps_a_stage: int = 75
    """Between fresh samples, against overfitting."""
    regressor_points: int = 40_000
    """Reference points, from which those samples are drawn."""

    # The descent
    memory: int = 30
    """Steps that L-BFGS remembers, which make up for a rough preconditioner."""
    backtracks: int = 6
    """Failed trials after which the direction is blamed, and that memory cleared."""
    patience: int = 8
    """A stage ends if this many steps gain next to nothing, as small sets soon do."""
    stalled: float = 1e-2
    """That share of the loss, under a soft margin, where only the labels count."""
    stalled_a_row: float = 0.33
    """Or this much of one row's even share, if that is less: a large set gains by small parts."""
    stalled_values: float = 1e-4
    """The share where scores or outputs are kept, which go on gaining from far less."""
    reach: float = 0.2
    """In kernel widths. A longer step can throw a row where it has no gradient to return by."""
    first_damping: float = 0.3
    """A share of the mean curvature. Far from the optimum, the curvature is a poor guide."""
    last_damping: float = 3e-4
    """Near the optimum, little damping lets the rows follow long flat valleys."""
    damping_half_life: int = 20
    """Steps in which the damping halves, on its way from one to the other."""
    column_damping: tuple[float, float] = (0.3, 30.0)
    """For few columns and for many, where undoing their correlations would fit noise."""
    many_columns: int = 200
    """Where the second of those takes over."""
    scale_damping: float = 0.1
    """For the scores' scales, some of which the loss hardly sees."""

    # Rounding
    category_rounds: tuple[float, ...] = (*np.geomspace(1, 0.02, 13), 0.01, 0.005, 0.0)
    """The share of a regressor's categories that each round leaves free. The last are hardest."""
    number_rounds: tuple[float, ...] = 0.5, 0.2, 0.05, 0.0
    """The same for numbers, which move less when they are rounded."""
    pressure: tuple[float, float] = 0.1, 3.0
    """The penalty on mixed categories rises, so that they settle before they are fixed."""
    negligible: float = 3e-4
    """Rounding that moves a row by less than this share of the spread needs no making up for."""

    # A classifier's flips
    flip_rounds: int = 16
    """Each flips at most one cell of each row."""
    flip_lateness: tuple[float, float] = 0.1, 0.8
    """Rounding undoes much of the descent, so these rounds start nearly afresh."""
    flip_damping: float = 0.1
    """A share of the numbers' mean curvature. With less, they go too far to make up for flips."""
    flips_a_cell: int = 3
    """The other levels that are weighed for each cell."""
    most_flips: int = 1500
    """Those that a round weighs in all."""
    most_nudges: int = 500
    """Numbers that it counts on to make up for them. The cost is their square."""
    flip_points: int = 2500
    """Points on which it does so, which must outnumber those well."""

    # Nearest neighbours and centroids
    prototype_steps: int = 480
    prototype_stages: int = 12
    """Each is sharper than the last, and draws a fresh sample."""
    prototype_points: int = 60_000
    """Made reference points. The boundary is rough, so fewer would be overfitted."""
    prototype_sample: int = 15_000
    prototype_cells: int = 8_000_000
    """A limit on a sample's points times the rows."""
    sharpness: tuple[float, float] = 4.0, 40.0
    """The softmax's factor on squared distances, first and last, over a point's typical lead."""
    prototype_floor: float = 0.3
    """Added to the chance of the right class, before its logarithm."""

    # Combinations that the data never show
    rows_for_conflicts: int = 20_000
    """Real rows in which they are sought."""
    least_expected: float = 10.0
    """A pair that chance alone would give fewer rows than this may be absent by chance."""
    stray_share: float = 0.02
    """Of those rows, the share that a pair may have all the same: data hold a few mistakes."""
    floor_share: float = 0.2
    """With this share of the rows on its least value, a number is either there or absent."""
    halfway: float = 0.15
    """In standard deviations above that value: where the number counts as half there."""
    conflict_price: float = 1.0
    """A conflict stays only if it saves this many rows' even shares of the loss."""


BUDGET = Budget()
