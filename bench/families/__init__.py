"""One module a family of jobs: its workloads, oracle, peers and targets. Peers import their library late."""

from importlib import import_module
from pkgutil import iter_modules

from model import Case

CASES: tuple[Case, ...] = tuple(
    case
    for module in iter_modules(__path__)
    for case in getattr(import_module(f"{__name__}.{module.name}"), "CASES", ())
)
