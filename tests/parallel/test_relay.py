import os
import subprocess
import sys

import pytest

from mpt.parallel.relay import Relay

OBITUARY = "\n" + "=" * 83 + "\n=   BAD TERMINATION\n" + "=" * 83 + "\n"
NOTICE = "-" * 74 + "\nA process left improperly\n" + "-" * 74 + "\n"


@pytest.mark.parametrize("piece", [1, 7, 84, 2**16])
@pytest.mark.parametrize(("output", "errors"), [(OBITUARY, ""), ("", NOTICE)], ids=["MPICH", "Open MPI"])
def test_a_launchers_account_is_dropped_however_it_is_cut(piece, output, errors, monkeypatch, capfd):
    script = "import sys; print(sys.argv[1], end=''); print(sys.argv[2], end='', file=sys.stderr)"
    arguments = [sys.executable, "-c", script, "table\n" + output, "note\n" + errors + "--"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as launcher:
        read, relay = os.read, Relay()
        monkeypatch.setattr(os, "read", lambda source, _: read(source, piece))
        relay.copy(launcher)
    assert relay.rank_died
    assert capfd.readouterr() == ("table\n", "note\n--")
