"""The work that is killed.

A scenario's `advance` does what a person would do next, and says whether the work has ended. Its `victims` has, for
each place that it runs in, a regex for the writes to die at. A write is named with its process first, as in
"server after push". Any process may die at random, which is all that happens where there is no regex.
"""

from tests.soak.scenarios.commands import Cache, Combination, Experiment, Pick, Round, Update
from tests.soak.scenarios.missions import Card, Cards, Delivery, Merge, Schedule, Steps
from tests.soak.scenarios.served import Nightly, Steered

_OF_EXPERIMENTS = (Experiment, Round, Combination, Cache, Update, Pick, Steered, Nightly)
_OF_MISSIONS = (Card, Cards, Steps, Merge, Delivery, Schedule)
SCENARIOS = {kind.__name__.lower(): kind for kind in (*_OF_EXPERIMENTS, *_OF_MISSIONS)}
