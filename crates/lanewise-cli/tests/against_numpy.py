"""Compares the command that the first argument names with NumPy, on seeded arrays."""

import os
import subprocess
import sys
import warnings

import numpy as np

rng = np.random.default_rng(int(os.environ.get("LANEWISE_SEED", "1")))
warnings.simplefilter("ignore", RuntimeWarning)


def run(line, items, *others):
    """The arrays `out` and then `others`, which the line writes."""
    np.save("in.npy", items)
    subprocess.run([sys.argv[1], *line.split(), "in.npy", "-o", "out"], check=True)
    return [np.load(name) for name in ["out", *others]]


def same(found, expected, line):
    """Equal values, of NumPy's type but for indices and counts."""
    np.testing.assert_array_equal(found, expected, line, strict=found.dtype != np.uint32)


def floats(shape, kind):
    """Whole numbers, so that sums are exact, with both zeros, and NaNs of both signs in places."""
    items = (rng.integers(0, 9, shape) * rng.choice([-1.0, 1.0], shape)).astype(kind)
    odds = rng.choice([0, 0.01, 0.3, 1], (*shape[:-1], 1)) if shape[1:] else 0.05
    nans = np.copysign(np.nan, items).astype(kind)
    return np.where(rng.random(shape) < odds, nans, items)


def check_order(items):
    order = np.argsort(items, kind="stable")
    keys, indices = run("sort --indices order", items, "order")
    same(indices, order, "sort")
    assert keys.tobytes() == np.take_along_axis(items, order, -1).tobytes()


def check_top_k(items):
    _, indices = run("top-k -k 900 --smallest --indices order", items, "order")
    same(indices, np.argsort(items, kind="stable")[:900], "top-k")


def check_unique(items):
    keys, counts = run("unique --counts counts", np.sort(items), "counts")
    expected = np.unique(items, return_counts=True)
    same(keys, expected[0], "unique")
    same(counts, expected[1], "unique")


def check_histogram(kind, low, high, bins):
    """The items lie on the edges and just beside them."""
    edges = np.histogram_bin_edges(np.zeros(1, kind), bins, (low, high))
    if np.issubdtype(kind, np.integer):
        near = [int(edge) + step for edge in edges for step in range(-600, 600)]
        limits = np.iinfo(kind)
        items = np.array([item for item in near if limits.min <= item <= limits.max], kind)
    else:
        beside = [np.nextafter(edges, kind(far)) for far in [-np.inf, np.inf]]
        items = np.concatenate([edges, *beside, np.array([np.nan, -0.0, np.inf], kind)])
    line = f"histogram --bins {bins} --range={low}..{high}"
    same(run(line, items)[0], np.histogram(items, bins, (low, high))[0], line)


SCANS = {
    "sum": np.cumsum,
    "nansum": np.nancumsum,
    "min": np.minimum.accumulate,
    "max": np.maximum.accumulate,
    "nanmin": np.fmin.accumulate,
    "nanmax": np.fmax.accumulate,
}


def check_combining(items, names):
    for name in names:
        if name.startswith("nanarg"):
            items = items[~np.isnan(items).all(axis=-1)]
        same(run(f"reduce --op {name}", items)[0], getattr(np, name)(items, axis=-1), name)
        if name in SCANS:
            same(run(f"scan --op {name}", items)[0], SCANS[name](items, axis=-1), name)


check_order(np.array([0, -0.0, 0, -0.0, 1, 2, -np.nan, -1, 5], np.float32))
check_order(floats((7, 301), np.float64))
check_order(floats((1001,), np.float16))
check_top_k(floats((1000,), np.float32))
check_unique(floats((3000,), np.float32))
check_unique(floats((3000,), np.float64))

check_combining(floats((40, 133), np.float32), [*SCANS, "argmin", "argmax", "nanargmin", "nanargmax"])
check_combining(floats((9001,), np.float64), ["max", "argmin"])
check_combining(np.arange(70_000, dtype=np.int32), ["sum"])
check_combining(rng.integers(0, 2**32, (3, 50), np.uint32), ["sum"])

check_histogram(np.float32, 0, 1, 4)
check_histogram(np.float32, 100_000_000_000, 200_000_000_000, 7)
check_histogram(np.float32, 2.5, 2.5, 3)
check_histogram(np.float16, -1.3, 7.7, 23)
check_histogram(np.uint8, -3, 300, 11)
check_histogram(np.int64, 2**60 + 1, 2**62 - 3, 5)
check_histogram(np.int64, -3e18, 1e17, 6)
for kind in [np.float32, np.float64, np.int32] * 2:
    low = round(rng.uniform(-100, 100), 1)
    check_histogram(kind, low, round(low + rng.uniform(1, 99), 1), int(rng.integers(1, 200)))
print("all answers agree")
