import pytest

from tests.budget.commands import in_scratch_folder  # noqa: F401
from tests.web.serving import Served


@pytest.fixture
def serve():
    pytest.importorskip("starlette")
    servers = []
    yield lambda *arguments, **more: servers.append(Served(*arguments, **more)) or servers[-1]
    for server in servers:
        server.close()
