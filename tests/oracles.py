"""Slow, obvious implementations, which share no code with the package."""

import math
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import minmax_scale

from kbench import load_dataset

TIGHT = {"tol_gap_abs": 1e-13, "tol_gap_rel": 1e-10, "tol_feas": 1e-10}


def scaled(name):
    data = load_dataset(name)
    return minmax_scale(data.X_train, (-1, 1)), data.y[: data.n_train]


def blobs(n=150, classes=3, features=4, spread=1.0, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % classes)
    centres = 1.5 * rng.normal(size=(classes, features))
    return centres[y] + spread * rng.normal(size=(n, features)), y


def root(K):
    """R with R R' = K."""
    values, vectors = np.linalg.eigh(K)
    real = values > 1e-12 * values.max()
    return vectors[:, real] * np.sqrt(values[real])


def logistic(features, y, C, class_weight=None):
    """The probabilities and the objective of ridge logistic regression."""
    model = LogisticRegression(
        alpha=1 / C, solver="newton-cg", tol=1e-9, max_iter=500, class_weight=class_weight
    )
    p = model.fit(features, y).predict_proba(features)
    return p, -np.log(p[np.arange(len(y)), y]).sum() + (model.coef_**2).sum() / (2 * C)


def subset_objective(K, rows, y, C):
    whiten = np.linalg.inv(np.linalg.cholesky(K[np.ix_(rows, rows)]))
    return logistic(K[:, rows] @ whiten.T, y, C)[1]


def full_refit_ivm(K, y, C, size):
    """Zhu and Hastie's basic rule; returns the objective that it reaches."""
    chosen = []
    for _ in range(size):
        rest = [row for row in range(len(y)) if row not in chosen]
        chosen.append(min(rest, key=lambda row: subset_objective(K, [*chosen, row], y, C)))
    return subset_objective(K, chosen, y, C)


def one_newton_step_ivm(K, y, C, size):
    """Zhu and Hastie's revised rule, on a softmax over all classes; returns the rows that it chooses."""
    Y, chosen = np.eye(y.max() + 1)[y], []
    C /= 2 if Y.shape[1] == 2 else 1  # two functions, each half of the one that kbench fits

    def newton(rows, A):
        design = np.c_[np.ones(len(y)), K[:, rows]]
        penalty = np.pad(K[np.ix_(rows, rows)], (1, 0)) / C
        P = softmax(design @ A, axis=1)
        hessian = np.kron(penalty, np.eye(Y.shape[1]))
        for x, p in zip(design, P, strict=True):
            hessian += np.kron(np.outer(x, x), np.diag(p) - np.outer(p, p))
        gradient = design.T @ (P - Y) + penalty @ A
        A = A - (np.linalg.pinv(hessian, 1e-12) @ gradient.ravel()).reshape(A.shape)
        return A, np.vdot(A, penalty @ A) / 2 - np.vdot(Y, log_softmax(design @ A, axis=1))

    A = np.zeros((1, Y.shape[1]))
    for _ in range(size):
        for _ in range(12):
            A, _ = newton(chosen, A)
        A = np.vstack([A, 0 * A[0]])
        rest = [row for row in range(len(y)) if row not in chosen]
        chosen.append(min(rest, key=lambda row, A=A: newton([*chosen, row], A)[1]))
    return chosen


def least_squares_svm(K, positive, ridges):
    """The training rows' decision values."""
    ones = np.ones((len(K), 1))
    system = np.block([[0, ones.T], [ones, K + np.diag(ridges)]])
    solution = np.linalg.solve(system, np.r_[0, np.where(positive, 1, -1)])
    return K @ solution[1:] + solution[0]


class Disks(NamedTuple):
    values: np.ndarray  # the training rows' decision values
    binding_balls: int
    bound_binds: bool


def hyperdisk(K, positive, ridge=0, ceiling=1.0, bound=None, balls=True):
    """The paper's problem on explicit features."""
    K, ridge = K / K.max(), ridge / K.max()
    G = K + np.diag(np.broadcast_to(ridge, len(K)))
    F = np.linalg.cholesky(G) if np.min(ridge) > 0 else root(G)
    sides, constraints, weights, reaches = [F[positive], F[~positive]], [], [], []
    for rows in sides:
        weights.append(alpha := cp.Variable(len(rows)))
        constraints.append(cp.sum(alpha) == 1)
        if bound:
            constraints.append(cp.abs(alpha) <= max(bound, 1 / len(rows)))
        if balls:
            centre, squared = cp.Variable(F.shape[1]), cp.Variable()
            # With squared = radius^2 - |centre|^2, the soft ball's primal is a plain QP.
            slack = cp.pos((rows**2).sum(axis=1) - 2 * rows @ centre - squared)
            cost = squared + cp.sum_squares(centre) + ceiling * cp.sum(slack)
            if ceiling == 1:
                cost += cp.sum(slack)
            cp.Problem(cp.Minimize(cost)).solve(cp.CLARABEL, **TIGHT)
            radius = math.sqrt(squared.value + centre.value @ centre.value)
            reaches.append(cp.norm(rows.T @ alpha - centre.value) / radius)
            constraints.append(reaches[-1] <= 1)
    plus, minus = (rows.T @ alpha for rows, alpha in zip(sides, weights, strict=True))
    cp.Problem(cp.Minimize(cp.sum_squares(plus - minus)), constraints).solve(cp.CLARABEL, **TIGHT)
    normal = plus.value - minus.value
    values = K[:, positive] @ weights[0].value - K[:, ~positive] @ weights[1].value
    return Disks(
        (values - normal @ (plus.value + minus.value) / 2) * 2 / (normal @ normal),
        sum(reach.value > 0.999 for reach in reaches),
        bool(bound) and max(np.abs(alpha.value).max() for alpha in weights) > 0.999 * bound,
    )


def sgf(X, y, queries, k1, k2, m, beta=0.7):
    """Each class's sum of Gaussians."""
    sigmas = []
    for row, label in zip(X, y, strict=True):
        near = np.sort(np.linalg.norm(X[y == label] - row, axis=1))[1 : k1 + 1]
        reach = (m + 1) / m * near.mean()
        sigmas.append(
            beta * reach * math.sqrt(math.pi) / ((len(near) + 1) * math.gamma(m / 2 + 1)) ** (1 / m)
        )
    sums = np.zeros((len(queries), y.max() + 1))
    for own, query in zip(sums, queries, strict=True):
        distances = np.linalg.norm(X - query, axis=1)
        for i in np.argsort(distances)[:k2]:
            own[y[i]] += sigmas[i] ** -m * math.exp(-(distances[i] ** 2) / (2 * sigmas[i] ** 2))
    return sums


def reduction(X, y):
    kept = list(range(len(y)))
    for row in range(len(y)):
        others = sorted((i for i in kept if i != row), key=lambda i: np.linalg.norm(X[i] - X[row]))
        if (y[others[:10]] == y[row]).all():
            kept.remove(row)
    return kept
