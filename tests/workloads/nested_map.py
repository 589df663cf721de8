"""nested_map.py SECONDS: recurses 15 levels through map(), so that each level is in C as well."""

import sys
import time


def descend(levels):
    if levels:
        return sum(map(descend, [levels - 1]))
    return sum(i * i for i in range(20000))


while time.process_time() < float(sys.argv[1]):
    descend(15)
