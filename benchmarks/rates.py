"""What the benchmarks of Ising update rates share. Rates are attempted spin updates a nanosecond, without start-up."""

import random

import numpy as np
from scipy import sparse

from benchmarks.timing import sampling_seconds, sweep_rates, timed
from mpt.models.ising.spec import IsingSpec

WARMUP = 100


def fresh(low, high):
    return round(low * (high / low) ** random.random())


def lattice(name, size, **model):
    """A case's name, and its `[model]` table."""
    shown = "×".join(map(str, size)) if isinstance(size, list) else size
    settings = "".join(f", {key} = {value}" for key, value in model.items())
    return f"{name} {shown}{settings}", {"lattice": name, "size": size} | model


def graph(sites, degree, weights="gaussian"):
    generator = np.random.default_rng(sites)
    draw = generator.normal if weights == "gaussian" else lambda size: generator.choice([-1.0, 1.0], size)
    matrix = sparse.random_array((sites, sites), density=degree / (sites - 1), rng=generator, data_sampler=draw)
    kind = "complete graph" if degree == sites - 1 else f"graph of degree {degree}"
    return f"{kind}, {sites} sites, {weights}", {"graph": sparse.triu(matrix, 1), "sign": 1}


def built(table):
    return IsingSpec.from_table(table).resolved(1).build()


def kernel_timer(model, temperatures, copies=1):
    count = len(temperatures) * copies
    seeds, rungs = np.random.SeedSequence(1).spawn(count), np.arange(count) % len(temperatures)
    batch = model.batch(model.replicas(seeds, model.disorder(0), temperatures, rungs))
    return timed(batch.local)


def run_timer(table, temperatures, **run):
    """For whole runs of local moves."""
    values = {"seed": 1, "model": table, "ladder": {"temperatures": temperatures}, "run": {"clusters": "none"} | run}
    return lambda sweeps: sampling_seconds(values, sweeps=sweeps, warmup=WARMUP)


def beside_peers(table, ladders, **run):
    """mpt's rate, the fastest peer and its rate, by the total time on these ladders; and the ratio of mean rates."""
    from benchmarks.peers import PEERS, check_answers

    model, copies, seconds = built(table), run.get("copies", 1), []
    check_answers(model, table)
    for ladder in map(np.array, ladders):
        made = {name: make(model, ladder, run.get("sweeps_per_round", 10), copies) for name, make in PEERS.items()}
        peers = {name: timed(peer) for name, peer in made.items() if peer}
        rates = sweep_rates(run_timer(table, ladder, **run), *peers.values())
        seconds.append(1e9 / (rates * model.sites * len(ladder) * copies))
    ours, *theirs = 1 / np.mean(seconds, axis=0)
    best = int(np.argmax(theirs))
    means = np.mean(1 / np.array(seconds), axis=0)
    return ours, [*peers][best], theirs[best], means[0] / means[1:].max()


def compared(name, table, ladders, target, **run):
    ours, peer, theirs, of_means = beside_peers(table, ladders, **run)
    return name, ours, peer, theirs, ours / theirs, target, of_means if len(ladders) > 1 else None


COLUMNS = ("case", "whole run", "peer", "its rate", "ratio", "target", "ratio of mean rates")
