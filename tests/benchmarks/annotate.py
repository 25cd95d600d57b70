"""How long `ssl annotate` takes from a key to the next row, on a large table.

python -m tests.benchmarks.annotate [--rows 200000] [--answers 40] [--web]
"""

import argparse
import contextlib
import tempfile
import time

import numpy as np

from tests.budget.commands import write_pool
from tests.commands.test_annotate import KEYS, Person
from tests.web.serving import Served, chromium

PAUSE_SECONDS = 0.2  # a very quick person

# From the key to the frame after the one that drew the next row, on the browser's own clock.
TIMED_KEY = """key => new Promise(done => {
    const start = performance.now();
    const drawn = () => requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
    new MutationObserver((_, self) => { self.disconnect(); drawn(); }).observe(card, {childList: true});
    card.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
})"""


def report(waits):
    median, most, longest = np.percentile(waits, [50, 95, 100])
    print(f"Key to next row: median {median:.1f} ms, 95% within {most:.0f} ms, longest {longest:.0f} ms")


def in_terminal(truth, answers):
    start = time.perf_counter()
    person = Person(f"--budget {answers + 1}")
    print(f"First row: {time.perf_counter() - start:.1f} s")
    waits = []
    for _ in range(answers):
        time.sleep(PAUSE_SECONDS)
        key, start = KEYS[truth[person.row]], time.perf_counter()
        person.press(key)
        waits.append(1000 * (time.perf_counter() - start))
    report(waits)
    start = time.perf_counter()
    status, _ = person.finish("q")
    print(f"Saving: {time.perf_counter() - start:.1f} s, exit status {status}")


def in_browser(truth, answers):
    start, classes = time.perf_counter(), list(truth.values())
    with contextlib.closing(Served(f"t.csv --budget {answers + 30}")) as server, chromium() as browser:
        page = browser.new_page()
        page.goto(server.address)
        page.wait_for_selector("#card[data-row]")
        print(f"First row: {time.perf_counter() - start:.1f} s")
        waits = []
        for _ in range(answers):
            time.sleep(PAUSE_SECONDS)
            waits.append(
                page.evaluate(TIMED_KEY, KEYS[classes[int(page.get_attribute("#card", "data-row"))]])
            )
        report(waits)
        for title, query in [("Grid", ""), ("Search", "123")]:
            start = time.perf_counter()
            server.call("grid", choice=[0], query=query)
            print(f"{title}: {1000 * (time.perf_counter() - start):.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--answers", type=int, default=40)
    parser.add_argument("--web", action="store_true", help="Time the page in Chromium.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        truth = write_pool(rows=arguments.rows, per_class=5)
        (in_browser if arguments.web else in_terminal)(truth, arguments.answers)


if __name__ == "__main__":
    main()
