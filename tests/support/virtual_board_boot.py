"""Runs on MicroPython's unix port, and does what a board does before its prompt appears."""

import asyncio
import os
import select
import sys

import ffi
import inside
import vfs

BLOCK = 4096
HARD_RESET = 42


class Flash:
    def __init__(self, path):
        self.file = open(path, "r+b")  # noqa: SIM115
        self.blocks = self.file.seek(0, 2) // BLOCK

    def readblocks(self, block, buffer, offset=0):
        self.file.seek(block * BLOCK + offset)
        self.file.readinto(buffer)

    def writeblocks(self, block, data, offset=0):
        self.file.seek(block * BLOCK + offset)
        self.file.write(data)

    def ioctl(self, request, block):
        if request == 6:
            self.writeblocks(block, b"\xff" * BLOCK)
        return {4: self.blocks, 5: BLOCK}.get(request, 0)


def interrupt_on_ctrl_c(_):
    while console.poll(0):
        if sys.stdin.buffer.read(1) in (b"\x03", b""):
            raise KeyboardInterrupt


console = select.poll()
console.register(sys.stdin, select.POLLIN)
end_process = ffi.open("libc.so.6").func("v", "_exit", "i")

# The broker keeps the wall's time, so the event loop does too, however fast the plant runs.
on_wall_time = asyncio.sleep, asyncio.sleep_ms, asyncio.wait_for
inside.live()
asyncio.sleep, asyncio.sleep_ms, asyncio.wait_for = on_wall_time
sys.modules["machine"].reset = lambda: end_process(HARD_RESET)
sys.modules["machine"].WDT.feed = lambda _: None

flash = Flash(sys.argv[1])
try:
    vfs.VfsLfs2(flash, progsize=256)
except OSError:
    vfs.VfsLfs2.mkfs(flash, progsize=256)
vfs.umount("/")
vfs.mount(vfs.VfsLfs2(flash, progsize=256), "/")
os.chdir("/")
sys.path[:] = ["", ".frozen"]

if sys.argv[2] == "hard" and "main.py" in os.listdir():
    sys.modules["machine"].WDT.feed = interrupt_on_ctrl_c
    try:
        import main  # noqa: F401
    except BaseException as error:
        sys.print_exception(error)
    sys.modules["machine"].WDT.feed = lambda _: None
