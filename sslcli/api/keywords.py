"""The functions' keywords, with their types. They are the commands' options, with underscores."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from inspect import Parameter, signature
from os import PathLike
from typing import Any, Protocol, TypeAlias, TypedDict, TypeVar


class AnyFrame(Protocol):
    """A pandas or polars DataFrame, or an Arrow table."""

    @property
    def shape(self) -> tuple[int, ...]: ...


Frame = TypeVar("Frame", bound=AnyFrame)
Function = TypeVar("Function", bound=Callable[..., Any])
Names: TypeAlias = str | Iterable[str]
Classes: TypeAlias = Names | Mapping[str, str] | PathLike[str] | AnyFrame


class Columns(TypedDict, total=False):
    label: Names
    prefix: Names
    unlabeled: object
    case_sensitive: bool
    id: str
    features: Names
    ignore: Names
    text: Names
    categorical: Names
    numeric: Names
    pictures: Names
    embed: str
    tags: str
    decimal: str
    seed: int


class OnGraph(Columns, total=False):
    graph: AnyFrame


class Guessed(OnGraph, total=False):
    guess: Names


class Output(TypedDict, total=False):
    min_confidence: float
    probabilities: bool


class Labeling(OnGraph, Output, total=False):
    class_shares: str | Mapping[Any, float]
    keep_columns: bool
    save_model: str | PathLike[str]


class Informed(Guessed, total=False):
    classes: Classes
    find: object
    with_: AnyFrame | Sequence[AnyFrame]


class Label(Labeling, Informed, total=False):
    pass


class Propagate(Labeling, total=False):
    alpha: float
    rounds: int


class SelfTrain(Labeling, total=False):
    threshold: float
    classifier: str
    rounds: int
    quota: int
    weighted: bool


class Cluster(Labeling, total=False):
    clusters: int
    classifier: str
    min_cluster_size: int
    source_weight: float


class Train(Labeling, total=False):
    model: str
    unlabeled_weight: float
    kernel: str
    classifier: str
    rounds: int
    hidden: str
    entropy_weight: float
    output_smoothness: float
    hidden_smoothness: float
    projection_smoothness: float
    pretrain: str
    steps: int
    device: str


class Transfer(Labeling, total=False):
    source_label: str
    hidden: str
    adversary_weight: float
    steps: int
    device: str
    freeze: int


class ZeroShot(Labeling, total=False):
    unseen_only: bool


class Predict(Output, total=False):
    label: Names
    prefix: Names
    unlabeled: object


class BuildGraph(Columns, total=False):
    k: int
    weights: str
    sigma: float
    metric: str
    exact: bool
    epsilon: float
    hop_k: int
    power: float
    candidates: int
    ridge: float
    sparsity: float
    fit: float
    clusterings: int
    rounds: int


class Embed(Columns, total=False):
    dim: int
    penalty: float
    kind: str
    hidden: str
    noise: float
    neighbors: int
    sparsity: float
    epochs: int
    device: str
    visible: str
    gibbs_steps: int
    model: str


class Select(Informed, total=False):
    show: Names
    people: Names | int
    overlap: float


class Check(Guessed, total=False):
    show: Names
    min_doubt: float


class Promised(Columns, total=False):
    precision: float
    per_class: bool
    find: object
    recall: float


class Audit(Promised, total=False):
    classes: Classes
    show: Names


def listing(keywords: type) -> Callable[[Function], Function]:
    """Spell these keywords out in the function's signature, which is what notebooks and `help` read."""

    def listed(function: Function) -> Function:
        whole = signature(function)
        named = [each for each in whole.parameters.values() if each.kind is not Parameter.VAR_KEYWORD]
        named += [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind.__forward_arg__)
            for name, kind in keywords.__annotations__.items()
        ]
        vars(function)["__signature__"] = whole.replace(parameters=named)
        return function

    return listed
