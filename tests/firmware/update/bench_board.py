"""Runs on MicroPython: a board with littlefs in memory, the real loader and a real controller."""

import binascii
import json
import os
import sys

import vfs

BLOCK = 4096
_PATH = [each for each in sys.path if each == ".frozen"]


class Flash:
    """NOR flash that remembers every erase and write."""

    worn = False

    def __init__(self, content):
        self.content, self.log = bytearray(content), []

    def readblocks(self, block, buffer, offset=0):
        start = block * BLOCK + offset
        buffer[:] = memoryview(self.content)[start : start + len(buffer)]

    def writeblocks(self, block, data, offset=0):
        if self.worn:
            return -5
        self.put(block * BLOCK + offset, bytes(data))
        return 0

    def ioctl(self, request, block):
        if request == 6:
            self.put(block * BLOCK, b"\xff" * BLOCK)
        return {4: len(self.content) // BLOCK, 5: BLOCK}.get(request, 0)

    def put(self, start, data):
        self.content[start : start + len(data)] = data
        self.log.append((start, data))


class Reset(BaseException):
    pass


class Machine:
    """Enough of a chip for the loader to run, and for the drivers to be imported."""

    def WDT(self, timeout):
        pass

    def reset(self):
        raise Reset


class ColdTank:
    """A controller's ports."""

    resistance = False

    def sense(self, readings):
        readings.main_mc, readings.upper_mc = 20_000, 22_000

    def drive(self, outputs):
        self.resistance = outputs.resistance and outputs.contactor

    def load(self, name):
        return None

    def save(self, name, record):
        pass

    def nonce(self):
        return 1


class Board:
    """Power-on as main.py does it, up to the point where the loader would start the event loop."""

    def __init__(self, content):
        self.flash = Flash(content)
        vfs.umount("/")
        vfs.mount(vfs.VfsLfs2(self.flash, progsize=256), "/")
        os.chdir("/")
        self.power_on()

    def power_on(self, borrowing=None):
        self.load_loader()
        self.slot = self.loader.read_record().begin_boot()
        self.safe_mode = self.slot is None
        self.loader.enter(self.slot or borrowing or self.loader.read_record().active)
        from hypocaust_firmware import VERSION
        from hypocaust_firmware.update.updater import Updater

        with open("config.json") as file:
            self.values = json.load(file)
        self.version, self.now_ms = VERSION, 0
        self.said, self.ills, self.draining, self.idle = [], [], False, True
        self.updater = Updater(self.values["id"], self.values["update_key"], self, 0)

    def load_loader(self):
        for name in list(sys.modules):
            if name.startswith("hypocaust_firmware"):
                del sys.modules[name]
        sys.modules["machine"] = sys.modules["onewire"] = Machine()
        sys.path[:] = ["rescue"] + _PATH  # noqa: RUF005
        from hypocaust_firmware.boot import loader

        self.loader = loader

    def send(self, status):
        self.said.append(status)

    def drain(self, wanted):
        self.draining = wanted

    def drained(self):
        return self.idle

    def ailing(self):
        return self.ills

    def restart(self):
        raise Reset

    def wait(self, seconds):
        for _ in range(seconds):
            self.now_ms += 1000
            try:
                self.updater.tick(self.now_ms)
            except Reset:
                self.power_on()

    def hear(self, message):
        self.updater.hear(self.now_ms, message)
        while self.updater.working:
            self.updater.tick(self.now_ms)
        return self.said[-1]

    def fetch(self, offer, files, chunks=1000):
        """Offer a bundle and serve what the board asks for. Returns its last status."""
        status = self.hear(offer)
        self.fetched = 0
        while status["state"] == "receiving" and self.fetched < chunks:
            self.fetched += 1
            data = binascii.unhexlify(files[status["file"]])[status["offset"] :][:1024]
            chunk = {"op": "chunk", "file": status["file"], "offset": status["offset"]}
            chunk["data"] = binascii.b2a_base64(data).decode()
            status = self.hear(chunk)
        return status

    def update(self, offer, files):
        self.fetch(offer, files)
        self.wait(offer["prove_s"] + 2)
        return self.hear({"op": "ask"})

    def fill(self):
        """Use up the flash, and return how many blocks that took. statvfs counts some twice."""
        for number in range(len(self.flash.content) // BLOCK):
            try:
                with open("data/" + str(number), "wb") as file:
                    file.write(bytes(BLOCK // 2))
            except OSError:
                break
        return number

    def whole(self):
        """Whether every file of the running slot has the hash in its manifest."""
        from hypocaust_firmware.update.files import hash_of

        with open(self.slot + "/manifest") as manifest:
            rows = [line.split() for line in manifest][1:]
        return len(rows) > 9 and all(hash_of(self.slot + "/" + row[2]) == row[0] for row in rows)

    def heats(self):
        from hypocaust_firmware.config import Config
        from hypocaust_firmware.control import load_control
        from hypocaust_firmware.controller import Controller

        config, tank = Config(self.values), ColdTank()
        controller = Controller(config, load_control(config.control)(config), tank, 0)
        for second in range(1, 600):
            controller.tick(second * 1000)
            if tank.resistance:
                return True
        return False
