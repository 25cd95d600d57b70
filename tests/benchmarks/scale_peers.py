"""Two more things that a user would write without `ssl`. Each imports only what it needs.

python scale_peers.py stream PIPELINE IN OUT   a fitted scikit-learn pipeline over a Parquet file
python scale_peers.py solve GRAPH LIMIT        GraphLearning's Poisson solve; prints its seconds, or LIMIT
"""

import os
import sys
import threading
import time

import numpy as np


def stream(pipeline, source, result):
    import joblib
    import pyarrow as pa
    import pyarrow.parquet as pq

    model, writer = joblib.load(pipeline), None
    for batch in pq.ParquetFile(source).iter_batches(65_536):
        chances = model.predict_proba(np.asarray(batch.to_tensor()))
        batch = batch.append_column("label_pseudo", pa.array(chances.argmax(axis=1)))
        batch = batch.append_column("label_confidence", pa.array(chances.max(axis=1)))
        writer = writer or pq.ParquetWriter(result, batch.schema, use_dictionary=["label_pseudo"])
        writer.write_batch(batch)
    writer.close()


def solve(graph, limit):
    import graphlearning as gl
    from scipy.sparse import csr_matrix

    def give_up():
        print(limit, flush=True)
        os._exit(0)

    saved = np.load(graph)
    weights = csr_matrix((saved["data"].astype(float), saved["indices"], saved["indptr"]))
    rows, timer = np.flatnonzero(saved["codes"] >= 0), threading.Timer(float(limit), give_up)
    start = time.perf_counter()
    timer.start()
    gl.ssl.poisson(weights).fit_predict(rows, saved["codes"][rows])
    timer.cancel()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
