import subprocess
import sys

CAPPED = """
import resource, psutil
from mpt import chains
cap = psutil.Process().memory_info().vms + 200 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
print(chains.tempering(8).states)
chains.tempering(2048)
"""


def test_work_past_a_memory_cap_is_refused_with_the_estimate():
    result = subprocess.run([sys.executable, "-c", CAPPED], capture_output=True, text=True, check=False)
    assert result.stdout == "16\n"
    assert "InputError: a chain of 4,096 states needs about 1.8 GiB" in result.stderr
