"""`ssl label` as a scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import TruncatedSVD
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from sslcli.api.calls import Call
from sslcli.api.frames import is_frame, table_of
from sslcli.api.keywords import Names
from sslcli.arrays import UNLABELED, Floats, Ints
from sslcli.commands import predict
from sslcli.dataset.table import Table
from sslcli.formats.frames import to_dataframe
from sslcli.labeling.pipeline import label_table
from sslcli.options import ColumnOptions, LabelingOptions

TARGET = "ssl_target"
# A wider sparse matrix, such as TF-IDF, is reduced to its leading components.
MOST_SPARSE_COLUMNS, COMPONENTS = 1024, 128


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns from labeled and unlabeled rows as `ssl label` does, and labels new rows as `ssl predict` does.

    In `y`, -1, "", None and NaN mark unlabeled rows. Beside a single other value, -1 is a class. The
    parameters are the options of `sslcli.label` of the same names; `random_state` is its `seed`.

    After `fit`, `transduction_` and `label_distributions_` have the class and the probabilities of each row
    of `X`, and `accuracy_` the estimate for the unlabeled ones, or None where the labels cannot show it.
    """

    def __init__(
        self,
        *,
        class_shares: Mapping[Any, float] | None = None,
        ignore: Names | None = None,
        text: Names | None = None,
        categorical: Names | None = None,
        embed: str | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.class_shares = class_shares
        self.ignore = ignore
        self.text = text
        self.categorical = categorical
        self.embed = embed
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if y is None:
            raise ValueError("Classifier requires y to be passed, but the target y is None.")
        frame = self._frame(X, reset=True)
        self.classes_, codes = _classes_and_codes(y)
        check_consistent_length(frame, codes)
        options = self.get_params() | {"label": TARGET, "probabilities": True, "class_shares": self._shares()}
        state = options.pop("random_state")
        options["seed"] = state if isinstance(state, int) else check_random_state(state).randint(2**31)
        call = Call("Classifier", options)
        target = pd.arrays.IntegerArray(codes, codes == UNLABELED)
        workspace, labeling = call.workspace(frame.assign(**{TARGET: target})), call.labeling()
        result = label_table(
            workspace, call.choice("label", None), labeling, needs_model=True, only_fills=False
        )
        self._model, self.accuracy_ = result.model, result.summary["labels"][0]["accuracy"]
        self.label_distributions_ = self._probabilities(result.table)
        self.transduction_ = self.classes_[self.label_distributions_.argmax(axis=1)]
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        assert self._model is not None
        table, options = table_of(self._frame(X, reset=False), "X"), LabelingOptions(probabilities=True)
        return self._probabilities(predict.run(table, self._model, ColumnOptions(), options).table)

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        if reset:
            self._reduction: Any = None
        if is_frame(X):
            validate_data(self, X, reset=reset, skip_check_array=True)
            frame = X if isinstance(X, pd.DataFrame) else to_dataframe(table_of(X, "X"))
        else:
            X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=None, ensure_all_finite=False)
            if reset and issparse(X) and X.shape[1] > MOST_SPARSE_COLUMNS:
                self._reduction = TruncatedSVD(COMPONENTS, random_state=0).fit(X)
            if self._reduction is not None:
                return pd.DataFrame({"components": list(self._reduction.transform(X))})
            frame = pd.DataFrame(X.toarray() if issparse(X) else X).infer_objects()
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(frame.shape[1])])
        return frame.set_axis(names, axis=1)

    def _shares(self) -> dict[int, float] | None:
        if self.class_shares is None:
            return None
        codes = {name: code for code, name in enumerate(self.classes_.tolist())}
        if unknown := [name for name in self.class_shares if name not in codes]:
            raise ValueError(f"class_shares names {unknown[0]!r}, which no row of y has.")
        return {codes[name]: share for name, share in self.class_shares.items()}

    def _probabilities(self, table: Table) -> Floats:
        """A row that got no label, such as a blank one, gets an even split."""
        columns = [table.data[f"{TARGET}_p_{code}"].to_numpy() for code in range(len(self.classes_))]
        probabilities = np.nan_to_num(np.column_stack(columns).astype(float), nan=1)
        return probabilities / probabilities.sum(axis=1, keepdims=True)


def _classes_and_codes(y: Any) -> tuple[Any, Ints]:
    # Beside text, numpy would turn -1 and NaN into text too.
    values = column_or_1d(np.array(y, object) if isinstance(y, list | tuple) else np.asarray(y), warn=True)
    cells = pd.Series(values, dtype=object)
    is_named = ~(cells.isna() | cells.eq(""))
    is_other = is_named & ~cells.isin([-1, "-1"])
    is_given = (is_other if cells[is_other].nunique() > 1 else is_named).to_numpy()
    given = values[is_given]
    if given.dtype == object and not any(isinstance(each, str) for each in given):
        given = np.array(given.tolist())
    check_classification_targets(given)
    codes = np.full(len(values), UNLABELED)
    classes, codes[is_given] = np.unique(given, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"y has labels of {len(classes)} class{'es' * (not len(classes))}, and two are needed."
        )
    return classes, codes
