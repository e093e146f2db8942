"""How hard `Exact` searches. Tolerances for rounding stay beside the arithmetic that they guard."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    points_a_class: tuple[int, ...] = (1, 2, 4)
    """Tried in turn for many classes: more points solve more easily, and make a larger set."""
    most_equations: int = 1_000
    """Classes times one more than the coefficients' rank. Each step factorises that order."""
    slow_equations: int = 200
    """Beyond these, a try that would save few rows is not worth its time."""
    most_steps: int = 80
    """After these, another start is likelier to succeed than more steps."""
    corrections: int = 3
    """Corrections to one step. They reuse its factors, so they cost little."""
    hinge_widths: tuple[float, ...] = (0.3, 0.1, 0.03, 0.01)
    """A point past a hinge feels no gradient, so the kink is first rounded by these."""
    longest_sequence: int = 200_000
    """Each length that is tried costs a real pass over that many rows."""
    free_signs: int = 20
    """Steps whose signs are searched in full, as two halves of 3^10 sums each."""
    boundary_rounds: int = 6
    """Searches for small parts of a polynomial's boundary, which a first sample can miss."""
    quick_features: int = 500
    """Up to this many, `teaching_dimension` can afford to check the paper's assumption."""


BUDGET = Budget()
