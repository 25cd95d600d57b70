"""The methods of `train`."""

from sslcli.registry.labeling import CLASSIFIER
from sslcli.registry.method import Method, Option

_WEIGHT = Option(
    "unlabeled_weight", float, "How much the unlabeled rows count; 0 ignores them.", 1.0, least=0, most=100
)
_ROUNDS = Option("rounds", int, "The most rounds.", 10, least=0, most=1000)

METHODS: tuple[Method, ...] = (
    Method(
        "train",
        "entropy",
        "learners.entropy:learn",
        "Logistic regression that moves its boundary away from unlabeled rows.",
        (_WEIGHT,),
    ),
    Method(
        "train",
        "s3vm",
        "learners.s3vm:learn",
        "A support vector machine through the widest gap. For known class shares.",
        (Option("kernel", str, "The boundary's shape.", "linear", choices=("linear", "rbf")), _WEIGHT),
    ),
    Method(
        "train",
        "co-training",
        "learners.co_training:learn",
        "Two models on halves of the columns teach each other. For redundant columns.",
        (CLASSIFIER, _ROUNDS),
    ),
    Method(
        "train",
        "tri-training",
        "learners.tri_training:learn",
        "Three models, each taught where the other two agree.",
        (CLASSIFIER, _ROUNDS),
    ),
)
