"""Figures 1, 2 and 4: thresholds, the exact examples, and the limits of exact teaching."""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.linalg import null_space
from scipy.optimize import brentq, minimize_scalar
from sklearn.svm import SVC

from teachset._util.arrays import Floats
from teachset.checking.certify import certify
from teachset.paper.style import (
    GREEN,
    GREY,
    PURPLE,
    add_legend,
    draw_boundary,
    draw_rows,
    new_figure,
    on_grid,
)
from teachset.perceptron import KernelPerceptron
from teachset.teaching.dimension import teaching_dimension
from teachset.teaching.verbs import teach

_THRESHOLD = 0.4


def thresholds() -> Figure:
    figure = new_figure(f"Figure 1. Three learners are taught the threshold {_THRESHOLD}", 12, 4)
    space, svm, perceptron = figure.subplots(1, 3)
    signs, line = np.array([-1, 1]), np.linspace(0, 1, 201)

    def finish(ax: Any, title: str, rows: Floats, learned: Any) -> None:
        ax.axvline(_THRESHOLD, color="black", linewidth=1, label="target")
        ax.axvline(learned[0], color=GREEN, linestyle="--", linewidth=2.5, label="learned")
        draw_rows(ax, np.column_stack([rows, np.zeros(2)]), signs > 0)
        ax.set(title=f"{title}: learns {', '.join(f'{value:.3f}' for value in learned)}")

    rows, hypotheses = np.array([_THRESHOLD, _THRESHOLD + 0.1]), np.arange(11) / 10
    mistakes = (np.where(rows > hypotheses[:, None], 1, -1) != signs).sum(axis=1)
    space.plot(hypotheses, mistakes, "s", color=GREY, markersize=4, label="hypothesis")
    space.set(xlabel="$x$, or threshold", ylabel="rows labelled wrongly", yticks=[0, 1])
    finish(space, "(a) Version space", rows, hypotheses[mistakes == 0])

    rows = _THRESHOLD + 0.15 * signs
    machine = SVC(kernel="linear", C=1000).fit(rows[:, None], signs)
    svm.plot(line, machine.decision_function(line[:, None]), color=GREY)
    svm.set(xlabel="$x$", ylabel="score")
    finish(svm, "(b) SVM", rows, -machine.intercept_ / machine.coef_[0])

    def loss(threshold: float) -> float:
        return float(np.maximum(-signs * (_THRESHOLD - threshold), 0).sum())

    perceptron.plot(line, [loss(threshold) for threshold in line], color=GREY)
    perceptron.set(xlabel="$x$, or threshold", ylabel="perceptron loss")
    learned = minimize_scalar(loss, bounds=(0, 1)).x
    finish(perceptron, "(c) Perceptron", np.full(2, _THRESHOLD), [learned])
    add_legend(figure, 5)
    return figure


def exact_examples() -> Figure:
    figure = new_figure("Figure 2. Exact teaching", 13, 5)
    linear = KernelPerceptron.from_coef([-3, 3, 5])
    lesson = teach(linear)
    ax = figure.add_subplot(1, 3, 1, projection="3d", computed_zorder=False)
    _draw_space(ax, linear.coef_, lesson.X, lesson.y > 0, ("$x_1$", "$x_2$", "$x_3$"))
    ax.view_init(20, 62)
    ax.set_title(f"(a) Linear, (-3, 3, 5)\n{_outcome(lesson, linear)}")

    quadratic = KernelPerceptron.from_coef([1, 4, 4], kernel="poly", degree=2)
    lesson = teach(quadratic)
    flat = figure.add_subplot(1, 3, 2, aspect="equal", xlabel="$x_1$", ylabel="$x_2$")
    box = [-1.3, -1.3], [1.3, 1.3]
    grid = on_grid(quadratic.decision_function, *box)
    flat.contour(*grid, [-0.3, -0.1, 0.1, 0.3, 0.6, 1, 1.5, 2], colors="#BBBBBB", linewidths=0.8)
    flat.plot([], [], color="#BBBBBB", linewidth=0.8, label="level sets")
    draw_boundary(flat, grid, "target's boundary", "black", "-")
    student = on_grid(lesson.fit().decision_function, *box)
    draw_boundary(flat, student, "student's boundary", GREEN, "--")
    draw_rows(flat, lesson.X, lesson.y > 0)
    flat.set_title(f"(b) Quadratic, (1, 4, 4)\n{_outcome(lesson, quadratic)}")

    ax = figure.add_subplot(1, 3, 3, projection="3d", computed_zorder=False)
    radius, angle = np.meshgrid(np.sqrt(np.linspace(0, 1, 7)), np.linspace(0, np.pi, 31))
    cone = _quadratic_features(radius * np.cos(angle), radius * np.sin(angle))
    ax.plot_wireframe(*cone, color=PURPLE, linewidth=0.6, cstride=2, label="images of real points")
    names = "$x_1^2$", r"$\sqrt{2} x_1 x_2$", "$x_2^2$"
    _draw_space(ax, quadratic.coef_, _quadratic_features(*lesson.X.T).T, lesson.y > 0, names)
    ax.view_init(7, 122)
    ax.set_title("(c) The quadratic in feature space\nits boundary is a plane")
    add_legend(figure, 4)
    return figure


def _quadratic_features(first: Floats, second: Floats) -> Floats:
    return np.array([first**2, math.sqrt(2) * first * second, second**2])


def _outcome(lesson: Any, model: KernelPerceptron) -> str:
    verdict = "certified" if certify(lesson.X, lesson.y, model) else "not certified"
    return f"{len(lesson)} rows, {verdict}, refit within {lesson.report.parameter_error:.0e}"


def _draw_space(
    ax: Any, normal: Floats, rows: Floats, positive: Any, names: tuple[str, ...]
) -> None:
    radius, angle = np.meshgrid([0, 1.2], np.linspace(0, 2 * np.pi, 61))
    disc = np.tensordot(
        null_space(normal[None]), [radius * np.cos(angle), radius * np.sin(angle)], 1
    )
    ax.plot_surface(*disc, color=GREY, alpha=0.2, shade=False, linewidth=0, label="boundary plane")
    for row in rows:
        ax.plot(*np.column_stack([np.zeros(3), row]), color=GREY, linewidth=0.8)
    ax.quiver(0, 0, 0, *(1.25 * normal), color="black", arrow_length_ratio=0.12)
    ax.plot([], [], [], "k>-", label="target's direction")
    draw_rows(ax, rows, positive)
    ax.set(xlabel=names[0], ylabel=names[1], zlabel=names[2])
    ax.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), zlim=(-1.2, 1.2))
    for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
        axis.set_major_locator(MaxNLocator(3, integer=True))
        axis.set_rotate_label(False)
        axis.labelpad = 12
    ax.set_box_aspect((1, 1, 1), zoom=0.95)


def limits() -> Figure:
    figure = new_figure("Figure 4. Two targets that no set teaches exactly", 11, 5)
    rival, bowl = figure.subplots(1, 2, width_ratios=[1.2, 1])
    _draw_lemma_7(rival)
    _draw_lemma_8(bowl)
    add_legend(figure, 3)
    return figure


def _draw_lemma_7(ax: Any) -> None:
    """Draw a cubic with one real root, taught by its whole boundary and by rows on both sides."""

    def circle(angles: Any) -> Floats:
        return np.column_stack([np.cos(angles), np.sin(angles)])

    target = KernelPerceptron.from_coef([1, 0, 0, 2], kernel="poly")
    root = brentq(lambda angle: target.decision_function(circle([angle]))[0], 0, np.pi, xtol=1e-15)
    angles = np.append([root, root], np.radians(np.arange(0, 181, 30)))
    labels = np.append([1, -1], target.predict(circle(angles[2:])))
    witness = certify(circle(angles), labels, target).witness
    assert witness is not None
    rival, line = KernelPerceptron.from_coef(witness, kernel="poly"), np.linspace(0, np.pi, 361)

    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.plot(np.degrees(line), target.decision_function(circle(line)), "k", label="target")
    scores = rival.decision_function(circle(line))
    ax.plot(np.degrees(line), scores, "--", color=GREEN, linewidth=2, label="rival, from certify")
    draw_rows(ax, np.column_stack([np.degrees(angles), np.zeros(len(angles))]), labels > 0)
    loss = np.maximum(-labels * rival.decision_function(circle(angles)), 0).sum()
    apart = math.degrees(math.acos(witness @ target.coef_))
    ax.set(
        title=f"(a) Lemma 7: $x_1^3 + 2 x_2^3$ has one boundary line\n"
        f"a model {apart:.0f}° from it has loss {loss:.1g} on these {len(angles)} rows",
        xlabel="angle of $x$ on the unit circle (degrees)",
        ylabel="$f(x)$",
    )


def _draw_lemma_8(ax: Any) -> None:
    target = KernelPerceptron.from_coef([1, 0, 1], kernel="poly", degree=2)
    grid = on_grid(target.decision_function, [-1.2, -1.2], [1.2, 1.2])
    ax.figure.colorbar(ax.contourf(*grid, 10, cmap="Blues", alpha=0.6), label="$f(x)$")
    epsilon, delta = 0.1, 0.5
    level = [*grid[:2], grid[2] - epsilon]
    draw_boundary(ax, level, rf"$f(x) = \epsilon = {epsilon}$", "black", ":")
    ring = [*grid[:2], grid[0] ** 2 + grid[1] ** 2 - delta]
    draw_boundary(ax, ring, rf"$\|\Phi(x)\| = \delta = {delta}$", "black", "-.")
    ax.set(
        title=f"(b) Lemma 8: $x_1^2 + x_2^2$ has no boundary\n"
        f"teaching dimension: {teaching_dimension(target).lower:g}",
        xlabel="$x_1$",
        ylabel="$x_2$",
        aspect="equal",
    )
