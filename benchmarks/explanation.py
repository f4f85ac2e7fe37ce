"""How often the explanation names the true cause, when the simulated washery's ash moves by over 0.3.

Each seed trains for three days and is then replayed for two, with and without a loop's known response.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.markdown import table
from tests.service.causes import named_causes
from tests.service.harness import KNOWN_LOOP, write_config


def row(title, more, seeds):
    with tempfile.TemporaryDirectory() as folder:
        path = write_config(Path(folder), more=more)
        path.write_text(path.read_text().replace("network = { epochs = 6 }", 'fine_tune_every = "1d"'))
        pairs = [pair for seed in seeds for pair in named_causes(path, seed, 3 * 1440, 2 * 1440)]
    right = sum(cause == named for cause, named in pairs)
    by_density = sum(cause == "density" for cause, _ in pairs)
    return [title, f"{len(pairs):,}", f"{by_density:,}", f"{100 * right / len(pairs):.1f} %"]


if __name__ == "__main__":
    seeds = [int(word) for word in sys.argv[1:]] or [11, 12, 13]
    titles = ["sensor", "minutes before a move", "caused by density", "true cause named"]
    table(titles, (row(*each, seeds) for each in (("no loop", ""), ("with a loop", KNOWN_LOOP))))
