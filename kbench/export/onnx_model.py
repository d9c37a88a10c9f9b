"""A model in ONNX's standard operators. Each step follows the NumPy code that it stands for."""

import json
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from kbench import __version__
from kbench.data.preprocess import FARTHEST, Preprocessor, knot_ranks
from kbench.data.shares import FIRST_SLOT
from kbench.data.storage import narrowest
from kbench.export.file import ExportedModel
from kbench.export.graph import IR_VERSION, OPSET, Graph, Value
from kbench.export.member import Member
from kbench.kernels import formulas
from kbench.methods.models.calibrator import SURE, Calibrator
from kbench.methods.models.compact import CompactModel
from kbench.methods.models.kernel import KernelModel
from kbench.methods.models.rbf_network import RBFModel
from kbench.methods.models.rules import Rule, Threshold
from kbench.methods.models.sgf import LOWEST_SCORE, SGFModel
from kbench.methods.models.trees import TreesModel
from kbench.support.files import replacing


def write_onnx(model: ExportedModel, path: Path) -> None:
    graph, n_classes, info = Graph(), len(model.classes), helper.make_tensor_value_info
    label, probabilities = _predictions(model, Value(graph, "rows"))
    classes = model.classes_.astype(object) if model.classes_.dtype.kind == "U" else model.classes_
    outputs = [
        (label, info("label", TensorProto.INT64, ["n"])),
        (probabilities, info("probabilities", TensorProto.FLOAT, ["n", n_classes])),
        (
            graph.op("Gather", classes, label),
            info("class", helper.np_dtype_to_tensor_dtype(classes.dtype), ["n"]),
        ),
    ]
    proto = helper.make_model(
        graph.finished([info("rows", TensorProto.FLOAT, ["n", len(model.columns)])], outputs),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="kbench",
        producer_version=__version__,
    )
    columns = [
        {"name": each.name, "categories": each.categories, "unit": each.meaning}
        for each in model.columns
    ]
    helper.set_model_props(
        proto, {"classes": json.dumps(model.classes), "columns": json.dumps(columns)}
    )
    with replacing(path) as partial:
        partial.write_bytes(proto.SerializeToString())


def _prepared(steps: Preprocessor, rows: Value) -> Value:
    values, n, parts = rows.take(steps.source), steps.n_numeric, []
    values = values.op("IsNaN").where(steps.fill, values)
    if n:
        raw = values.take(range(n))
        numbers = raw.clip(steps.low[:n], steps.high[:n])
        excess = (raw - numbers) * steps.factor[:n]
        squashed = excess.op("Sign") * (excess.op("Abs").op("Min", FARTHEST) + 1.0).op("Log")
        if steps.knots.size:  # a rank is a sum of ramps, one between each two knots
            ranks, starts, lengths = (
                knot_ranks(steps.knots),
                steps.knots[:, :-1],
                np.diff(steps.knots),
            )
            ramps = ((numbers.expand(2) - starts) / np.where(lengths, lengths, 1)).clip(0.0, 1.0)
            numbers = (ramps * np.diff(ranks)).sum() + ranks[:, 0]
        parts.append((numbers - steps.shift[:n]) * steps.factor[:n] + squashed)
    features, indicators = range(len(steps.source)), steps.indicators
    if features[indicators]:
        parts.append(values.take(features[indicators]).op("Equal", steps.level[indicators]).real())
    if steps.shares.size:
        slots, n_slots = (
            values.take(features[indicators.stop :]) + float(FIRST_SLOT),
            steps.shares.shape[1],
        )
        slots = (slots >= float(n_slots)).where(0.0, slots.op("Max", 0.0)).cast(np.int64)
        starts = n_slots * np.arange(len(steps.shares), dtype=np.int64)
        entries = rows.graph.stored(steps.shares.ravel()).op("Gather", slots + starts)
        parts.append(entries * steps.factor[indicators.stop :])
    X = rows.graph.op("Concat", *parts, axis=1)
    if not steps.mapping.size:
        return X
    return X * steps.mapping if steps.mapping.ndim == 1 else X @ steps.mapping


def _predictions(model: ExportedModel, rows: Value) -> tuple[Value, Value]:
    """Each member computes in its own precision, and gives its probabilities in float32."""
    graph, n_classes, shares = rows.graph, len(model.classes), []
    for member in model.members:
        graph.real = np.float64 if member.needs_float64 else np.float32
        label, own = _of_member(member, _prepared(member.preprocessor, rows.real()), n_classes)
        shares.append((own * member.weight).cast(np.float32))
    graph.real = np.float32
    p = graph.op("Sum", *shares)
    return (_ruled(p, model.rule, n_classes) if model.rule else label), p


def _of_member(member: Member, X: Value, n_classes: int) -> tuple[Value, Value]:
    core, calibrator = member.core, member.calibrator
    scores = outputs = _outputs(core, X)
    if getattr(core, "pairwise", False):
        margins = _by_opponent(outputs, n_classes)
        scores = _voted(margins, n_classes)
    elif hasattr(core, "intercept") and len(core.intercept) == 1:
        scores = outputs * np.array([0.0, 1.0])
    label = scores.argmax()
    if calibrator and calibrator.sigmoids is not None:
        scores = _coupled(margins, calibrator.sigmoids)
    return label, (_logits(scores, calibrator) if calibrator else scores).op("Softmax", axis=1)


def _ruled(p: Value, rule: Rule, n_classes: int) -> Value:
    if not isinstance(rule, Threshold):
        return (p * np.array(rule.factors or 1.0)).argmax()
    is_positive = np.arange(n_classes) == rule.positive
    is_reached = p.take([rule.positive]) >= rule.probability
    return (p + (is_reached.real() * 4.0 - 2.0) * is_positive.astype(float)).argmax()


def _outputs(core: Any, X: Value) -> Value:
    if isinstance(core, CompactModel):
        projected = X @ X.graph.stored(core.projection) * core.scales + core.offsets
        values = (_squared_distances(projected, core.vectors) * -core.gamma).exp()
        return values @ X.graph.stored(core.weights) * core.weight_scale + core.intercept
    if isinstance(core, RBFModel):
        values = (_squared_distances(X, core.vectors) / -(core.widths**2)).exp()
        return values @ core.weights[:-1] + core.weights[-1]
    if isinstance(core, SGFModel):
        return _sgf_scores(core, X)
    if isinstance(core, TreesModel):
        return _tree_sums(core, X)
    return _expansion(core.simplified, X)


def _summed(X: Value, vectors: np.ndarray, term: formulas.Function) -> Value:
    """Feature by feature, which is exact and needs only one matrix of rows by vectors."""
    zeros = X.take([0]) * np.zeros(len(vectors))
    columns = X.op("Transpose").expand(2), X.graph.stored(vectors.T)
    return X.graph.summed_over(zeros, term, *columns)


def _squared_distances(X: Value, vectors: np.ndarray) -> Value:
    """From dot products, which is quicker. They are centred, so that little cancels."""
    centre = vectors.mean(axis=0)
    X, stored = X - centre, X.graph.stored(vectors) - centre
    dots = X @ stored.op("Transpose")
    return ((X * X).sum(keepdims=True) - dots * 2.0 + (stored * stored).sum()).op("Max", 0.0)


def _expansion(core: KernelModel, X: Value) -> Value:
    assert core.kernel.formula is not None
    X, vectors = X if core.scales is None else X * core.scales, core.vectors
    (term, takes_root, profile), (gamma, coef0) = core.kernel.formula, core.kernel.slope_and_shift()
    if term is formulas.product:
        sums = X @ vectors.T
    elif term is formulas.squared_step and not takes_root:  # which would magnify its rounding
        sums = _squared_distances(X, vectors)
    else:
        sums = _summed(X, vectors, term)
    K = profile((sums.op("Sqrt") if takes_root else sums) * gamma + coef0, core.kernel.degree)
    groups = [
        K.take(range(start, stop)) @ core.coefficients[start:stop]
        for start, stop in pairwise(core.starts)
    ]
    # Each output is fed by as many groups: two for a pair of classes, and otherwise one.
    feeding = np.argsort(core.outputs.ravel(), kind="stable").reshape(len(core.intercept), -1)
    return X.graph.op("Concat", *groups, axis=1).take(feeding).sum() + core.intercept


def _sgf_scores(core: SGFModel, X: Value) -> Value:
    graph, count = X.graph, np.array([min(core.k2, len(core.vectors))], np.int64)
    all_distances = _summed(X, core.vectors, formulas.squared_step)
    distances, nearest = graph.ops(2, "TopK", all_distances, count, largest=0)
    widths, heights, labels = (
        graph.op("Gather", each, nearest)
        for each in (core.widths, core.heights, core.labels.astype(np.int64))
    )
    terms = heights - distances / (widths * widths * 2.0)
    sums = ((terms - terms.max()).exp().expand(2) * labels.one_hot(core.n_classes).real()).sum(1)
    return (sums / sums.max()).op("Max", np.exp(LOWEST_SCORE)).op("Log")


def _tree_sums(core: TreesModel, X: Value) -> Value:
    """All trees go down one level at a time. Leaves follow the splits, and are their own children."""
    graph, n_splits, n_leaves = X.graph, len(core.thresholds), len(core.leaves)

    def numbered(codes: np.ndarray, start: np.ndarray | int) -> np.ndarray:
        return np.where(codes < 0, n_splits - 1 - codes, start + codes)

    roots, own = numbered(core.roots, 0), np.arange(n_splits + n_leaves)[:, None]
    successors = np.vstack(
        [numbered(core.children, own[:n_splits]), own[n_splits:].repeat(2, axis=1)]
    )
    columns, children = (
        graph.stored(narrowest(each, float), np.int64)
        for each in (np.pad(core.split_columns, (0, n_leaves)), successors.ravel())
    )
    cuts = graph.stored(np.pad(core.thresholds, (0, n_leaves)))
    X = X.cast(core.thresholds.dtype.type).real()
    nodes = (X.take([0]) > np.inf).cast(np.int64) + roots
    while (roots < n_splits).any():
        values = X.op("GatherElements", columns.op("Gather", nodes), axis=1)
        goes_second = (values > cuts.op("Gather", nodes)).cast(np.int64)
        nodes, roots = (
            children.op("Gather", nodes + nodes + goes_second),
            np.unique(successors[roots]),
        )
    leaves = graph.stored(core.leaves).op("Gather", nodes - np.int64(n_splits))
    n_outputs = len(core.intercept)
    shape = np.array([0, len(core.roots) * core.leaves.shape[1] // n_outputs, n_outputs], np.int64)
    sums = leaves.op("Reshape", shape).sum(1) + core.intercept
    return sums.op("Log") if core.are_votes else sums


def _by_opponent(outputs: Value, n_classes: int) -> Value:
    """The margins, shaped (rows, class, opponent)."""
    pairs = np.zeros((n_classes, n_classes), int)
    pairs[np.triu_indices(n_classes, 1)] = range(n_classes * (n_classes - 1) // 2)
    signs = np.sign(np.arange(n_classes) - np.arange(n_classes)[:, None]).astype(float)
    return outputs.take(pairs + pairs.T) * signs


def _voted(margins: Value, n_classes: int) -> Value:
    winner = (margins > 0.0).real().sum().argmax().one_hot(n_classes)
    worst = (margins + np.diag(np.full(n_classes, np.inf))).op("ReduceMin", axes=[2], keepdims=0)
    top = worst.max()
    needs_lift = winner.op("And", (worst > 0.0).op("Not"))
    return needs_lift.where(top + (top.op("Abs") + 1.0) * 1e-6, worst)


def _coupled(margins: Value, sigmoids: np.ndarray) -> Value:
    """Solves (Q + 1) p = 1, which is definite and has the same answer, by Gauss and Jordan."""
    n_classes = sigmoids.shape[1]
    eye = np.eye(n_classes)
    odds = (margins * sigmoids[0] + sigmoids[1]).clip(-16.0, 16.0).exp()
    wins = odds / (odds + 1.0) * (1 - eye)
    loses = wins.op("Transpose", perm=[0, 2, 1])
    Q = (loses * loses).sum(keepdims=True) * eye - wins * loses
    system = Q.op("Pad", np.array([0, 0, 0, 0, 0, 1], np.int64)) + 1.0
    for pivot in range(n_classes):
        row = system.take([pivot])
        system = system - (system.take([pivot], 2) - eye[:, [pivot]]) * (row / row.take([pivot], 2))
    p = system.take(n_classes, 2)
    return (p / p.sum(keepdims=True)).op("Max", 1e-12).op("Log")


def _logits(scores: Value, calibrator: Calibrator) -> Value:
    best_two, _ = scores.graph.ops(2, "TopK", scores, np.array([2], np.int64))
    lead = ((scores - best_two.sum(keepdims=True) / 2.0) / float(calibrator.scale)).clip(
        -SURE, SURE
    )
    arcsinh = (abs(lead) * 4.0 + (lead * lead * 16.0 + 1.0).op("Sqrt")).op("Log") * lead.op("Sign")
    return lead * calibrator.slopes[0] + arcsinh * calibrator.slopes[1] + calibrator.offsets
