"""A small process that stands between the agent and one command, and answers for its whole tree.

As a subreaper it inherits every orphan, so forking and `setsid` escape nothing. It slows the tree
by stopping and continuing it, and kills it when its line to the agent closes, which the kernel
does even for an agent that got SIGKILL. If the agent only falls silent, the tree is paused.
A `lasting` command is first given SIGTERM and a few seconds, to save its state.

Starting Python costs far more than starting a sandbox, so a warden whose tree has gone takes the
next command. For each, its standard input brings three descriptors: a line, stdout and stderr.

    hears: the order as JSON; then "duty PER_MILLE", "term", "still QUESTION", "unlinked QUESTION"
    says:  "pid PID", "cpu MS", "uses BYTES", "answer QUESTION NUMBER", "wrote BYTES",
           "unstartable ERRNO", "unstarted", "fault ERRNO", "memory PEAK_BYTES", "processes",
           and last "end STATUS|-"

A sandbox that takes turns (turns.py) also hears "turn INDEX ATTEMPT", and says "done STATUS".
"""

import ctypes
import os
import socket

from hypocaust.board.turns import TURNS, TurnWatch
from hypocaust.board.watch import Signals, Watch

_PR_SET_CHILD_SUBREAPER = 36


def main() -> None:
    if ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError("this kernel cannot make a process a subreaper")
    signals, agent = Signals(), socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # for the commands
    while not signals.dismissed:
        if signals.wait(None, agent.fileno()):
            kind, descriptors, *_ = socket.recv_fds(agent, 1, 3)
            if not descriptors:
                return
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            (TurnWatch if kind == TURNS else Watch)(signals, *descriptors).run()
            for descriptor in descriptors:
                os.close(descriptor)


if __name__ == "__main__":
    main()
    os._exit(0)
