"""The peer of bench_store.toml: a trivial function over a grid by mpi4py.futures, storing nothing.

Run it under mpirun, as `python3 -m mpi4py.futures futures_sweep.py`. It prints the points done.
"""

import importlib
import itertools


def trivial(point: tuple[int, ...]) -> float:
    return point[0] * point[1] / (point[2] + 1)


if __name__ == "__main__":
    with importlib.import_module("mpi4py.futures").MPIPoolExecutor() as pool:
        grid = itertools.product(range(200), range(100), range(100))
        print(sum(1 for _ in pool.map(trivial, grid, chunksize=1000)))
