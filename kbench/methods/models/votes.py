"""From a model's outputs to one score for each class."""

import numpy as np

from kbench.support.compiled import jit


@jit
def read_classes(outputs: np.ndarray, pairwise: bool, scores: np.ndarray, first_row: int) -> None:
    """Fill `scores` (models, rows, classes) from `outputs` (models times outputs, some rows).

    Pairs vote as in LIBSVM. A class scores its worst margin, but the winner is put on top.
    """
    n_models, _, n_classes = scores.shape
    width, n_rows = len(outputs) // n_models, outputs.shape[1]
    for model in range(n_models):
        own, result = outputs[model * width : (model + 1) * width], scores[model, first_row:]
        if not pairwise:
            for i in range(n_rows):
                for c in range(width):  # a single output belongs to the second class
                    result[i, n_classes - width + c] = own[c, i]
            continue
        votes, worst = np.zeros((n_classes, n_rows)), np.full((n_classes, n_rows), np.inf)
        pair = 0
        for a in range(n_classes):
            for b in range(a + 1, n_classes):
                _vote(own[pair], 1.0, votes[a], worst[a])
                _vote(own[pair], -1.0, votes[b], worst[b])
                pair += 1
        for i in range(n_rows):
            winner, top = 0, -np.inf
            for c in range(n_classes):
                result[i, c], top = worst[c, i], max(top, worst[c, i])
                if votes[c, i] > votes[winner, i]:
                    winner = c
            if worst[winner, i] <= 0:
                result[i, winner] = top + 1e-6 * (1 + abs(top))


@jit
def _vote(margins: np.ndarray, sign: float, votes: np.ndarray, worst: np.ndarray) -> None:
    for i in range(len(margins)):
        margin = sign * margins[i]
        votes[i] += margin > 0
        worst[i] = margin if margin < worst[i] else worst[i]
