import pytest

from tests.budget.commands import in_scratch_folder  # noqa: F401

pytest.importorskip("PIL")
pytest.importorskip("onnxruntime")
