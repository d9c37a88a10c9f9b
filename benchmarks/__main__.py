"""python -m benchmarks [NAME ...] [--data a,b]: prints each table as markdown."""

import argparse
import os
import warnings

from benchmarks import command, cortex_m4, features, noisy, power, scale, search, tables
from benchmarks.common import PROBLEMS, problem, row
from benchmarks.races import RACES
from kbench.runs.workers.machine import describe_machine
from kbench.support.errors import FitError

WHOLE = {
    "command": command.main,
    "middling": command.middling,
    "first-answer": command.first_answer,
    "features": features.main,
    "noisy": noisy.main,
    "clusters": scale.clusters,
    "geometry": scale.geometry,
    "ard": scale.ard,
    "cortex-m4": cortex_m4.main,
    "scale": scale.main,
    "search": search.main,
    "power": power.main,
    "catboost": tables.against_catboost,
    "rare": tables.rare_events,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help=", ".join([*RACES, *WHOLE]))
parser.add_argument("--data", default=",".join(PROBLEMS), help="the problems to race on")
arguments = parser.parse_args()
names = arguments.names or [*RACES, *WHOLE]
warnings.simplefilter("ignore")
os.environ["PYTHONWARNINGS"] = "ignore"  # for the peers' workers

print(describe_machine(), end="\n\n")
if races := [name for name in names if name not in WHOLE]:
    row("work", "data", "kbench, s", "peer, s", "ratio", "agreement", header=True)
for name in races:
    for data in arguments.data.split(","):
        try:
            race = RACES[name](problem(data))
        except FitError as error:
            row(name, data, "", "", "", error)
            continue
        if race:
            seconds, peer_seconds, agreement = race
            row(name, data, seconds, peer_seconds, peer_seconds / seconds, agreement)
for name in names:
    if name in WHOLE:
        WHOLE[name]()
