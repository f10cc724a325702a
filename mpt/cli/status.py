"""`mpt status`."""

import argparse
import time
from pathlib import Path

from mpt.cli.output import duration_text, print_fields, print_json, warn
from mpt.runfile.lock import in_use
from mpt.runfile.sides import missing_text
from mpt.runfile.status import Status, read_status

_UNFINISHED = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN.h5")
    parser.add_argument("--require-complete", action="store_true", help="exit with status 3 if unfinished")
    parser.add_argument("--json", action="store_true", help="print JSON")


def main(args: argparse.Namespace) -> int:

    if in_use(args.run) and not args.run.exists():
        if args.json:
            print_json({"complete": False, "running": True, "stage": "starting"})
        else:
            print_fields({"run": str(args.run), "state": "starting, with no checkpoint yet"})
        return _UNFINISHED if args.require_complete else 0
    status = read_status(args.run)
    if args.json:
        print_json(status)
    else:
        print_fields({"run": str(args.run)} | _fields(status))
    if status.missing:
        warn(missing_text(status.missing))
    return _UNFINISHED if args.require_complete and not status.complete else 0


def _fields(status: Status) -> dict[str, str]:
    activity = "running" if status.running else "not running; the command that started it continues it"
    fields = {"state": "complete" if status.complete else f"unfinished ({status.stage}), {activity}"}
    if status.stage != "pilot":
        share = 1000 * status.sweeps_done // status.sweeps_total / 10  # never 100% too early
        fields["progress"] = f"{share}%: {status.sweeps_done:,} of {status.sweeps_total:,} sweeps, with warm-up"
        if status.samples > 1:
            fields["samples"] = f"{status.samples_done:,} of {status.samples:,} finished"
    if status.sweeps_per_second:
        fields["rate"] = (
            f"{status.sweeps_per_second:,.4g} sweeps/s, {status.updates_per_second / 1e9:.3g} moves/ns, "
            f"on {status.ranks} rank(s)"
        )
    fields["time spent"] = duration_text(status.seconds)
    if status.seconds_left:
        fields["time left"] = "at most " * status.may_end_early + duration_text(status.seconds_left)
    fields["waiting"] = f"{status.waiting_share:.0%} of the time, for neighbours"
    fields["saved"] = f"{duration_text(max(time.time() - status.saved_at, 0))} ago"
    return fields
