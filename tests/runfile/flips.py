"""Flip one bit of a run's files at a time, and see what each command makes of it.

`python -m tests.runfile.flips COUNT` prints the counts for a single run, a campaign and an unfinished campaign.
"""

import faulthandler
import io
import random
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from mpt.cli import main
from tests.driver.jobs import at, glass, run
from tests.support import arrays, write_input

# The samples, and the sweeps in all after which the job stops.
KINDS = {"single": (1, 300), "campaign": (3, None), "unfinished campaign": (3, 900)}


def prepare(kind, folder):
    """A run in `folder`/clean, and an input that continues it."""
    samples, stop = KINDS[kind]
    values = glass(samples, sweeps=200, snapshots=1) | {"ladder": {"temperatures": [1.5, 2.5]}}
    source = write_input(folder / "in.toml", values)
    source.write_text("# long enough to lie outside HDF5's own checksums\n" * 100 + source.read_text())
    (folder / "clean").mkdir()
    run(source, folder / "clean" / "run.h5", **({"watch": at("sampling", stop)} if stop else {}))
    return source


def outcomes(source, flip=None):
    """What each command gives for a copy of the run, or None if it refuses with a message that names the file."""
    folder = source.with_name("copy")
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(source.with_name("clean"), folder)
    path, found = folder / "run.h5", {}
    if flip:
        name, bit = flip
        data = bytearray((folder / name).read_bytes())
        data[bit // 8] ^= 1 << bit % 8
        (folder / name).write_bytes(data)
    commands = {
        "status": ["status", path, "--json"],
        "analyze": ["analyze", path, "--json"],
        "lowest": ["export", path],
        "couplings": ["export", path, "couplings", "--sample", int(path.with_name("run.h5.parts").exists())],
        "continue": ["run", source, "-o", path, "--set", "run.sweeps=250"],
    }
    for command, arguments in commands.items():
        with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()) as errors:
            status = main(list(map(str, arguments)))
        if status:
            assert status == 2 and flip and f"error: {folder / flip[0]}:" in errors.getvalue(), errors.getvalue()
        found[command] = None if status else output.getvalue()
    if found["continue"]:
        found["continue"] = found["continue"], {name: values.tobytes() for name, values in arrays(path).items()}
    return found


def survey(source, count, seed=1):
    """The flips that were refused by some command, that changed nothing, and that changed a result in silence."""
    clean, chance, counts = outcomes(source), random.Random(seed), Counter()
    folder = source.with_name("clean")
    files = sorted(folder.rglob("*.h5"), key=lambda path: path.stat().st_size)
    for file in chance.choices(files, [file.stat().st_size for file in files], k=count):
        found = outcomes(source, (file.relative_to(folder), chance.randrange(8 * file.stat().st_size)))
        silent = any(found[command] not in (None, clean[command]) for command in clean)
        counts["silent" if silent else "refused" if None in found.values() else "harmless"] += 1
    return counts


if __name__ == "__main__":
    faulthandler.enable()
    for kind in sys.argv[2:] or KINDS:
        with tempfile.TemporaryDirectory() as name:
            print(kind, dict(survey(prepare(kind, Path(name)), int(sys.argv[1]))), flush=True)
