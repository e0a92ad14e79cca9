"""A TCP link on loopback that a test can cut and mend."""

import contextlib
import socket
import threading


class Proxy:
    """Carries connections to a loopback port, and counts the bytes that come back from it."""

    def __init__(self, target_port):
        self.bytes_down = self.refused = 0
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._lock = threading.Lock()
        self._open = []
        self._cut = False
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        with self._lock:
            self._cut = True
            for end in self._open:
                _hang_up(end)
            self._open.clear()

    def mend(self):
        self._cut = False

    def close(self):
        self.cut()
        _hang_up(self._listener)

    def _accept(self):
        while True:
            try:
                near, _ = self._listener.accept()
            except OSError:
                return
            with self._lock:
                try:
                    if self._cut:
                        raise ConnectionRefusedError
                    far = socket.create_connection(self._target)
                except OSError:
                    self.refused += 1
                    _hang_up(near)
                    continue
                self._open += [near, far]
                for ends in ((near, far, False), (far, near, True)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, down):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
                with self._lock:
                    self.bytes_down += len(data) * down
        _hang_up(source)
        _hang_up(sink)


def _hang_up(end):
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
