"""How long `mm.load` takes, beside a library that only parses the file.

python problems/benchmarks/reading.py [ROWS]
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import margin_models as mm

# SciPy's reader of ARFF is written in Python, and is no yardstick.
PEERS = {"csv": pd.read_csv, "libsvm": load_svmlight_file, "parquet": pd.read_parquet}


def write_files(folder, rows):
    X = np.random.default_rng(0).normal(size=(rows, 20))
    frame = pd.DataFrame(X).add_prefix("x").assign(label=(X[:, 0] > 0).astype(int))
    files = {kind: Path(folder, f"rows.{kind}") for kind in (*PEERS, "arff")}
    frame.to_csv(files["csv"], index=False)
    frame.to_parquet(files["parquet"])
    dump_svmlight_file(X, frame.label, str(files["libsvm"]), zero_based=False)
    attributes = "".join(f"@attribute {name} numeric\n" for name in frame.columns[:-1])
    header = f"@relation rows\n{attributes}@attribute label {{0,1}}\n@data\n"
    files["arff"].write_text(header + files["csv"].read_text().partition("\n")[2])
    return files


def seconds(read, file):
    """By the clock, and of all processors together, since pandas may use several."""
    clock = time.perf_counter()
    processors = time.process_time()
    read(file)
    return time.perf_counter() - clock, time.process_time() - processors


def main(rows=1_000_000):
    with TemporaryDirectory() as folder:
        files = write_files(folder, rows)
        for kind, peer in PEERS.items():
            file = files[kind]
            runs = [(seconds(mm.load, file), seconds(peer, file)) for _ in range(3)]
            ours, theirs = np.median(runs, axis=0)
            by_clock, by_processors = ours / theirs
            print(
                f"{kind}: ours {ours[0]:.2f} s, {peer.__name__} {theirs[0]:.2f} s: "
                f"{by_clock:.2f}× by the clock, and {by_processors:.2f}× in processor time"
            )
        print(f"arff: ours {seconds(mm.load, files['arff'])[0]:.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
