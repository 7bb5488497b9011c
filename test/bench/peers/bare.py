"""Usage: bare.py MODEL COUNT

Prints how many inferences a second ONNX Runtime does on all cores, with no picture to read and
nothing done with the outputs. Its start is not counted.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy
from common import open_session

session, count = open_session(sys.argv[1]), int(sys.argv[2])
tensor = session.get_inputs()[0]
shape = [side if isinstance(side, int) else 1 for side in tensor.shape]
feed = {tensor.name: numpy.random.default_rng(1).random(shape, numpy.float32)}


def run(_):
    session.run(None, feed)


cores = len(os.sched_getaffinity(0))
with ThreadPoolExecutor(cores) as pool:
    list(pool.map(run, range(4 * cores)))
    start = time.perf_counter()
    list(pool.map(run, range(count)))
    print(count / (time.perf_counter() - start))
