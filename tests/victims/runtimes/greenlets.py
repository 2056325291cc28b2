"""Greenlets, on which gevent is built. A parked greenlet has its C frames copied to the heap."""

import os
import sys

import greenlet


def fork_if(place):
    if place != sys.argv[1]:
        return
    if os.fork():
        os._exit(os.wait()[1] != 0)
    print(os.getpid(), flush=True)
    input()


def body():
    sorted([1], key=lambda _: main.switch())
    fork_if("inside")
    print("returned")


main = greenlet.getcurrent()
other = greenlet.greenlet(body)
other.switch()
fork_if("beside")
other.switch()
