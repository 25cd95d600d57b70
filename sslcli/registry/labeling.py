"""The methods of `label`, `propagate`, `self-train` and `cluster`."""

from dataclasses import replace
from functools import partial

from sslcli.registry.method import Method, Option

CLASSIFIERS = ("logistic", "forest", "boosting", "svm", "knn")

CLASSIFIER = Option("classifier", str, "The model to train.", "logistic", choices=CLASSIFIERS)
_CLUSTERS = Option("clusters", int, "How many clusters. Default: from the labels.", least=1, most=10_000)
_THEN_TRAIN = replace(CLASSIFIER, help="Also train this model on the labeled clusters.", default=None)

_propagation = partial(Method, "propagate", runner="learners.on_graph:learn")
_clustering = partial(Method, "cluster", runner="learners.cluster_then_label:learn")

SELF_TAUGHT = _clustering(
    "self-taught",
    "learners.co_clustering:self_taught",
    "Learns from --source which words belong together. For few, short texts; needs no labels.",
    (
        _CLUSTERS,
        _THEN_TRAIN,
        Option("source_weight", float, "How much --source counts beside the table.", 1.0, least=0, most=100),
    ),
)

METHODS: tuple[Method, ...] = (
    Method(
        "label",
        "blend",
        "learners.blend:learn",
        "Weighs graph, generative and labeled-only experts by held-out labels.",
    ),
    Method(
        "propagate",
        "auto",
        "learners.graph_blend:learn",
        "Weighs Poisson learning and interpolation on the graph by held-out labels.",
    ),
    _propagation(
        "harmonic",
        "propagation.harmonic:propagate",
        "Each row is the mean of its neighbors. For plenty of clean labels.",
    ),
    _propagation(
        "spreading",
        "propagation.spreading:propagate",
        "Labels diffuse and fade. Forgives a few wrong ones.",
        (Option("alpha", float, "How far labels travel.", 0.99, least=0.001, most=0.9999),),
    ),
    _propagation(
        "poisson",
        "propagation.poisson:propagate",
        "Labels are sources of heat. Works from one label per class.",
    ),
    _propagation(
        "poisson-mbo",
        "propagation.poisson_mbo:propagate",
        "Poisson, then a graph cut. For known class shares.",
        (Option("rounds", int, "The most rounds of the cut.", 20, least=0, most=1000),),
    ),
    _propagation(
        "reweighted",
        "propagation.reweighted:propagate",
        "Harmonic, with stronger edges near labels. For few labels.",
    ),
    Method(
        "self-train",
        "self-train",
        "learners.self_training:learn",
        "Trains a classifier on its own confident labels, in rounds.",
        (
            Option("threshold", float, "Calibrated probability that admits a row to training.", 0.9, 0, 1),
            CLASSIFIER,
            Option("rounds", int, "The most rounds.", 10, least=0, most=1000),
            Option("quota", int, "The most rows admitted per round. Default: no limit.", least=1),
            Option("weighted", bool, "Weigh admitted rows by their confidence.", False),
        ),
    ),
    _clustering(
        "kmeans",
        "learners.clusterings:kmeans",
        "Round clusters of similar spread.",
        (_CLUSTERS, _THEN_TRAIN),
    ),
    _clustering(
        "gmm",
        "learners.clusterings:gaussian_mixture",
        "Gaussian clusters, each with a shape of its own.",
        (_CLUSTERS, _THEN_TRAIN),
    ),
    _clustering(
        "hdbscan",
        "learners.clusterings:hdbscan",
        "Dense regions of any shape; finds their number itself.",
        (
            Option("min_cluster_size", int, "The smallest cluster. Default: from the table.", least=2),
            _THEN_TRAIN,
        ),
    ),
    _clustering(
        "spectral",
        "learners.clusterings:spectral",
        "Well-linked parts of the graph.",
        (_CLUSTERS, _THEN_TRAIN),
    ),
    SELF_TAUGHT,
)
