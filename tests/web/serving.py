"""Running `ssl annotate --web` on loopback, and talking to it as the page or as a browser."""

import json
import os
import re
import shlex
import shutil
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

from tests.conftest import SSL, heed_ctrl_c

CHROMIUM = shutil.which("chromium")


class Served:
    def __init__(self, arguments, **environment):
        command = [SSL, "annotate", "--web", *shlex.split(arguments), *["--no-open"] * (not environment)]
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=heed_ctrl_c,
            env=os.environ | environment,
        )
        printed = ""
        while not (found := re.search(r"http://\S+", printed)):
            printed += (line := self.process.stderr.readline())
            assert line, printed
        self.address = found[0]
        self.parts = urlsplit(self.address)

    def request(self, path, body=None, **headers):
        """`path` is sent as it is, after the secret unless it starts with a slash."""
        with closing(HTTPConnection(self.parts.netloc, timeout=60)) as connection:
            path = path if path.startswith("/") else self.parts.path + path
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            response.content = response.read()
        return response

    def call(self, path, status=200, **body):
        response = self.request(path, json.dumps(body))
        assert response.status == status, response.content
        return json.loads(response.content) if status in (200, 409) else None

    def finish(self):
        """The exit status, and what was printed after the address."""
        printed = self.process.communicate(timeout=60)[1]
        assert "Traceback" not in printed
        return self.process.returncode, printed

    def close(self):
        self.process.kill()
        self.process.wait()
        self.process.stderr.close()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver, closing(driver.chromium.launch(executable_path=CHROMIUM)) as browser:
        yield browser
