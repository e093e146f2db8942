"""L-BFGS in a box, with a preconditioner. scipy's L-BFGS-B takes none, and the rows need one."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from teachset._util.arrays import Bools, Floats
from teachset.teachers.optimize.budget import BUDGET

Landscape = Callable[[Floats], tuple[float, Floats]]
Preconditioner = Callable[[Floats], Floats]


def descend(
    objective: Landscape,
    x: Floats,
    low: Floats,
    high: Floats,
    curvature: Callable[[Floats, Bools], tuple[Preconditioner, int]],
    shorten: Callable[[Floats], Floats],
) -> Iterator[tuple[Floats, float]]:
    """Yield each iterate with its loss, until no step lowers the loss.

    ``curvature(x, free)`` gives an approximate inverse Hessian for the variables that are not held
    at a bound, and the steps for which to use it. ``shorten`` keeps a step within a trusted region.
    """
    loss, gradient = objective(x)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=BUDGET.memory)
    lifetime, scale = 0, 1.0
    while True:
        free = ~(((x <= low) & (gradient >= 0)) | ((x >= high) & (gradient <= 0)))
        if not lifetime:
            precondition, lifetime = curvature(x, free)
            history.clear()
        direction = -_inverse_hessian(gradient * free, history, precondition, scale) * free
        direction, length = shorten(direction), 1.0
        for _ in range(BUDGET.backtracks):
            trial = np.clip(x + length * direction, low, high)
            slope = float(gradient @ (trial - x))
            trial_loss, trial_gradient = objective(trial) if slope < 0 else (np.inf, gradient)
            if trial_loss <= loss + 1e-4 * slope:
                break
            # The minimum of the parabola through both losses, kept within reason.
            excess = trial_loss - loss - slope
            length *= np.clip(-slope / (2 * excess), 0.1, 0.5) if np.isfinite(excess) else 0.2
        else:
            if not history and scale < 1e-6:
                return
            scale *= 1.0 if history else length
            history.clear()
            continue

        step, change = trial - x, (trial_gradient - gradient) * free
        product = float(step @ change)
        if product > 1e-10 * np.linalg.norm(step) * np.linalg.norm(change):
            history.append((step, change, product))
            scale = product / max(float(change @ precondition(change)), 1e-300)
        x, loss, gradient, lifetime = trial, trial_loss, trial_gradient, lifetime - 1
        yield x, loss


def _inverse_hessian(
    gradient: Floats,
    history: deque[tuple[Floats, Floats, float]],
    precondition: Preconditioner,
    scale: float,
) -> Floats:
    """Multiply the gradient by L-BFGS's inverse Hessian, by the two-loop recursion."""
    shares = []
    for step, change, product in reversed(history):
        shares.append(step @ gradient / product)
        gradient = gradient - shares[-1] * change
    direction = scale * precondition(gradient)
    for (step, change, product), share in zip(history, reversed(shares), strict=True):
        direction += (share - change @ direction / product) * step
    return direction
