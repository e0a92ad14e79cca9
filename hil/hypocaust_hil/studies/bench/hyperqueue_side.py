"""HyperQueue's side of `bench jobs`, as a process in a network of its own.

HyperQueue listens on every address and dials the host's name, so it is given nothing but loopback.
Each line of standard input asks for so many runs of the command, and is answered with the seconds.
"""

import fcntl
import os
import socket
import struct
import sys
import time
from pathlib import Path

import psutil

_SET_FLAGS, _UP = 0x8914, 1


def main(cores: int, folder: Path, rules: bytes, command: list[str]) -> None:
    from hyperqueue import Job, LocalCluster
    from hyperqueue.cluster import WorkerConfig

    if any(s.isup for s in psutil.net_if_stats().values()):
        raise SystemExit("run this under `unshare -n -u`")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    socket.sethostname("localhost")
    answers, ended = os.fdopen(os.dup(1), "w"), folder / "ended"
    os.dup2(2, 1)  # where it prints a table
    with LocalCluster(str(folder), WorkerConfig(cores)) as cluster:
        client = cluster.client()
        for line in sys.stdin:
            job = Job()
            runs = [
                job.program(command, stdin=rules, stdout=None, stderr=None, cwd=folder)
                for _ in range(int(line))
            ]
            # Its client looks only once a second, so a last task tells when the others had ended.
            job.program(["date", "+%s.%N"], stdout=str(ended), stderr=None, cwd=folder, deps=runs)
            began_s = time.time()
            client.wait_for_jobs([submitted := client.submit(job)])
            print(float(ended.read_text()) - began_s, file=answers, flush=True)
            client.forget(submitted)


if __name__ == "__main__":
    _, cores, folder, rules, *command = sys.argv
    main(int(cores), Path(folder), Path(rules).read_bytes(), command)
