"""Polynomial perceptrons from formulas, and their features worked out the slow way."""

import math
from collections import Counter
from itertools import combinations_with_replacement

import numpy as np

from teachset import KernelPerceptron
from teachset.models import read


def features(X, degree, gamma=1.0, coef0=0.0):
    U = math.sqrt(gamma) * np.asarray(X, dtype=float)
    if coef0:
        U = np.column_stack([np.full(len(U), math.sqrt(coef0)), U])
    columns = []
    for monomial in combinations_with_replacement(range(U.shape[1]), degree):
        repeats = math.prod(map(math.factorial, Counter(monomial).values()))
        columns.append(math.sqrt(math.factorial(degree) / repeats) * U[:, monomial].prod(axis=1))
    return np.column_stack(columns)


def signed_units(X, y, model):
    degree = 1 if model.kernel == "linear" else model.degree
    F = features(X, degree, model.gamma, model.coef0)
    lengths = np.maximum(np.linalg.norm(F, axis=1), 1e-300)
    return F * (np.where(np.asarray(y) == model.classes_[1], 1, -1) / lengths)[:, None]


def polynomial(coef, degree, **params):
    return KernelPerceptron.from_coef(coef, kernel="poly", degree=degree, **params)


def random_polynomial(n_variables, degree, seed=0, **params):
    r = math.comb(n_variables + degree - (not params.get("coef0")), degree)
    return polynomial(np.random.default_rng(seed).normal(size=r), degree, **params)


def from_formula(formula, n_variables, degree, coef0=0.0):
    X = np.random.default_rng(0).normal(size=(300, n_variables))
    coef = np.linalg.lstsq(features(X, degree, coef0=coef0), formula(*X.T))[0]
    return polynomial(np.where(np.abs(coef) > 1e-12, coef, 0), degree, coef0=coef0)


def distance(first, second):
    return read(first).core.distance(read(second).core, scale_free=False)
