"""Threads that wait in every way that Python has, for SECONDS. Each waits in a function of its own.

Prints the time for which each of the two that compete for the GIL was off a CPU and not queued for
one, and the time that it was queued, by the kernel's counts.
"""

import asyncio
import concurrent.futures
import ctypes
import json
import os
import queue
import sys
import threading
import time

seconds, scene = float(sys.argv[1]), sys.argv[2]
# A holder that runs is found by samples, which a busy machine gives few of in a second.
now = time.process_time if scene == "other_hog" else time.monotonic
end = now() + seconds
clocks = {}


def queued():
    with open("/proc/thread-self/schedstat") as counts:
        return int(counts.read().split()[1]) / 1e9


def hog():
    while now() < end:
        for _ in range(5000):
            pass


def other_hog():
    while now() < end:
        for _ in range(5000):
            pass


def sleeps_holding():
    usleep = ctypes.PyDLL(None).usleep
    while now() < end:
        usleep(50000)


def timed(function):
    start, ran, was_queued = time.monotonic(), time.thread_time(), queued()
    function()
    clocks[function.__name__] = {
        "tid": threading.get_native_id(),
        "waited": time.monotonic() - start - (time.thread_time() - ran),
        "queued": queued() - was_queued,
    }


def start(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def on_mutex(mutex):
    with mutex:
        pass


def on_reentrant(mutex):
    mutex.acquire()


def on_queue():
    queue.Queue().get()


def on_simple_queue():
    queue.SimpleQueue().get()


def on_event():
    threading.Event().wait(1000)


def on_thread(thread):
    thread.join()


def on_time():
    time.sleep(1000)


def on_loop():
    asyncio.run(asyncio.sleep(1000))


if scene == "reasons":
    for function, mutex in (on_mutex, threading.Lock()), (on_reentrant, threading.RLock()):
        mutex.acquire()
        start(function, mutex)
    for function in on_queue, on_simple_queue, on_event, on_loop:
        start(function)
    start(on_thread, start(on_time))
    pool = concurrent.futures.ThreadPoolExecutor()
    pool.submit(int)
    time.sleep(seconds)
else:
    for thread in [start(timed, hog), start(timed, globals()[scene])]:
        thread.join()
print(json.dumps(clocks), flush=True)
os._exit(0)
