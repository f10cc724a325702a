#!/bin/bash
# Submit every job template to a real Slurm. Run it as root on a disposable Debian machine:
#
#   tests/cluster/run.sh PYTHON [options of pytest]
#
# PYTHON has mpt installed, with the extras mpich and test.
set -euo pipefail
python=${1:?name the Python that has mpt}
shift

packages=(slurmctld slurmd slurm-client munge iproute2 openmpi-bin libpmix-dev) # Slurm loads PMIx by its bare name
if [[ $(dpkg-query -Wf '${db:Status-Status}\n' "${packages[@]}" 2>&1 | sort -u) != installed ]]; then
    # The tests start daemons of their own, so the packages must start none.
    policy=/usr/sbin/policy-rc.d
    if [[ ! -e $policy ]]; then
        trap 'rm "$policy"' EXIT
        printf '#!/bin/sh\nexit 101\n' >"$policy"
        chmod +x "$policy"
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi

# A network of its own has only loopback, and no process outlives a process namespace of its own.
MPT_TEST_CLUSTER=1 unshare --net --uts --pid --fork --kill-child --mount-proc \
    bash -ec '
        ip link set lo up
        ip address add 127.0.0.2/8 dev lo # Slurm resolves no name where 127.0.0.1 is the only address
        hostname localhost
        mount -t tmpfs none /dev/shm # killed ranks leave files there
        "$@"
        exit
    ' - "$python" -m pytest "$(dirname "$0")" "$@"
