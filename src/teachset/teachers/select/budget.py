"""`Select`'s tuning numbers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    large_set: int = 300
    """Beyond this many rows times rivals, a set needs twice the candidates to choose from."""

    # A classifier
    made_points: int = 20_000
    """Reference points for real refits. Real rows can overfit less, so they need fewer."""
    sample_points: int = 5000
    """Those on which moves are weighed. Each candidate's kernel is held at all of them."""
    stages: int = 4
    """Real refits, after each of which the points are weighted afresh."""
    rounds_a_row: int = 5
    """Rounds of swaps, so that each place is offered several times."""
    sketch_share: float = 0.4
    """The share of those for each size of a search, most of which are thrown away."""
    rungs: tuple[int, ...] = 1, 2, 3, 4, 6, 8, 12, 16
    """Rows of each class in the smaller sets that a set must beat, so that more never do worse."""
    highest_rung: int = 40
    """A set with more rows than this can spare some to make up for a poor choice."""
    rounds_a_rung: int = 8
    """Rounds of swaps for each of those smaller sets."""
    places: int = 12
    """Members that a round may swap. Its cost is these times the offers."""
    offers: int = 1000
    """Candidates that a round weighs for each of them."""
    proposals: int = 5
    """Swaps that are then really tried, since the predicted gains are rough."""
    heat: float = 0.025
    """The share of the loss that an early swap may add, to leave a local minimum."""
    first_strength: float = 30.0
    """Where the search for a factor on C starts, if the scores must keep their scale."""
    free_intercept: float = 100.0
    """What stands for a free intercept's infinite constant in the kernel."""
    most_giving: int = 300
    """Members that may give way to a new row. The cost is their cube."""
    scores_a_class: int = 4
    """Pairs of classes that are modelled, the most contested first, to keep the cost linear."""
    most_solved: int = 200
    """Rows up to which Newton's method is used in place of a real refit. The cost is their cube."""
    newton_steps: int = 12
    """After these it gives up, and the real learner is fitted."""

    # Two classes, with weights
    weighted_steps: int = 30
    """Quadratic models of the loss that are solved in turn, each at the last one's optimum."""
    contradicted_worth: float = 0.3
    """What a row keeps of its gain under a label that the target contradicts."""

    # An exact set, with weights
    most_equations: int = 1500
    """Beyond these, non-negative least squares takes too long."""
    most_cells: int = 25_000_000
    """A limit on the memory of the rows' singular value decomposition."""
    contradicted_price: float = 1e3
    """How many times as useful a label that the target contradicts must be, to be taken."""
    retreats: int = 5
    """Moves toward the nearest model that the rows can give, if the target is out of reach."""
    near: float = 2e-3
    """A hinge's intercept rests on a real row, so an error this small counts as exact."""
    useful: float = 0.2
    """With a larger error in the scores, a set that was chosen for its size does better."""

    # Repeated rows, for a linear classifier
    offers_to_repeat: int = 6000
    """Rows under labels that each place is offered. Their overlaps with the set are held."""
    hessians: int = 3
    """Times that the set's Hessian is worked out afresh, since swaps change it."""
    sweeps: int = 6
    """Passes over the set with each. Later ones find next to no swaps."""
    anchor_share: int = 4
    """One row in this many is a copy of an anchor, which gives each room to take up errors."""
    anchor_gap: float = 0.02
    """A row this near a hinge's margin is taken to lie on it."""
    anchor_curvature: float = 0.3
    """What stands for the infinite curvature there. With more, the swaps overload the anchors."""

    # A regressor
    regressor_points: int = 8000
    """Reference points. Each candidate's kernel is held at all of them."""
    regressor_stages: int = 4
    """Choices of rows for metric="max", each with more weight where the last one erred."""
    few_rows: int = 300
    """Beyond this many rows, the learner's own constrained fit takes too long."""
    linear_points: int = 2000
    """Reference points for a linear model, which has few parameters to overfit."""

    # An SGD classifier
    sequence_made_points: int = 10_000
    """Reference points for the real refits that choose among plans."""
    sequence_sample_points: int = 2000
    """Those on which a plan is made. Each step scores them all."""
    parameters_price: float = 0.1
    """The most disagreement that is put up with for parameters nearer the target's."""
    plan_work: float = 4e9
    """About the multiplications that one plan may take, which bounds its time."""
    most_refinements: int = 12
    """Rounds of new waypoints, if that work allows."""
    most_state_cells: int = 30_000_000
    """A limit on the memory of a sequence's states, which its gradient needs all at once."""
    pocket_tries: int = 48
    """Rows that are tried at each turn, each by scoring the whole sample."""
    lead_in: float = 0.8
    """The share of the rows that build the scores' shape, before the rest settle their levels."""
    pocket_softness: float = 0.2
    """Of a typical lead. A point this near the boundary counts as partly wrong, to break ties."""

    # Any learner, by refits alone
    refits_a_row: int = 50
    """So that each row is tried in many places."""
    refits: tuple[int, int] = 500, 4500
    """The fewest and the most for one set."""
    slow_share: float = 0.15
    """The share of those for a learner that may take a hundred times as long over each."""
    rows_to_refit: int = 10_000
    """The real rows that are chosen among."""
    refits_a_stage: int = 200
    """On one sample of the reference points, which the set would overfit if it were kept."""
    refit_points: tuple[int, int] = 2000, 8000
    """The fewest and the most in that sample."""
    refit_cells: int = 250_000
    """Its points times columns times classes, at which asking takes about as long as fitting."""
    interest_kept: float = 0.9
    """A point where an earlier stage's student erred is likely to be contested again."""
    refit_heat: float = 0.04
    """At first a change may cost about this share of the error, to leave a local optimum."""
    nudges: float = 0.45
    """The share of changes that put a neighbour in a row's place."""
    nudge_reach: int = 200
    """That neighbour is one of this many, and most often one of the nearest."""
    pairs: float = 0.2
    """The share that bring in a row with its nearest of another class."""
    from_errors: float = 0.9
    """The share of new rows that are drawn where the student errs."""
    order_matters: float = 0.01
    """The cost, against its own student, of a set's rows in reverse that is worth a note."""
    weight_moves: float = 0.4
    """With weights, the share of changes that move one."""


BUDGET = Budget()
