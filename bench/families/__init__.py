"""One module a family of jobs: its workloads, oracle, peers and targets. Peers import their library late."""

from families import boxes, clipping, filtering, streaming, transforms

CASES = (*clipping.CASES, *streaming.CASES, *filtering.CASES, *transforms.CASES, *boxes.CASES)
