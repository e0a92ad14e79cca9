"""A stand-in for NVIDIA's library, under the real `pynvml`. No test has met a real GPU."""

import mmap
import time

import pynvml

NOT_SUPPORTED = pynvml.NVML_ERROR_NOT_SUPPORTED


class Card:
    """It draws what the test sets."""

    def __init__(self, minor, counts=True):
        self.minor, self.counts, self.lost = minor, counts, False
        self.watts, self.busy = 0, False
        self._joules, self._since_s = 1e6, time.monotonic()

    def draw(self, watts, busy=True):
        self._joules, self._since_s = self.joules, time.monotonic()
        self.watts, self.busy = watts, busy

    @property
    def joules(self):
        return self._joules + self.watts * (time.monotonic() - self._since_s)


class Library:
    """Its functions take what ctypes would be given. Files stand for devices and libraries."""

    def __init__(self, folder, *cards):
        self.cards, self.dev, self.folder = cards, folder / "dev", folder / "driver"
        self.dev.mkdir()
        self.folder.mkdir()
        for name in ("nvidiactl", "nvidia-uvm", *(f"nvidia{card.minor}" for card in cards)):
            (self.dev / name).touch()
        for name in ("libcuda.so", "libnvidia-ml.so", "libother.so"):
            (self.folder / f"{name}.555.1").write_text(name)
            (self.folder / f"{name}.1").symlink_to(f"{name}.555.1")
        with open(self.folder / "libnvidia-ml.so.1", "rb") as file:
            self.loaded = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)

    def nvmlInitWithFlags(self, _):
        return 0

    def nvmlDeviceGetCount_v2(self, count):
        return _give(count, len(self.cards))

    def nvmlDeviceGetHandleByIndex_v2(self, index, handle):
        handle._obj.card = self.cards[index.value]
        return 0

    def nvmlDeviceGetUUID(self, handle, text, _):
        text.value = f"GPU-{handle.card.minor}".encode()
        return 0

    def nvmlDeviceGetMinorNumber(self, handle, number):
        return _give(number, handle.card.minor)

    def nvmlDeviceGetEnforcedPowerLimit(self, _, milliwatts):
        return _give(milliwatts, 350_000)

    def nvmlDeviceGetPowerUsage(self, handle, milliwatts):
        card = handle.card
        return pynvml.NVML_ERROR_GPU_IS_LOST if card.lost else _give(milliwatts, 1000 * card.watts)

    def nvmlDeviceGetTotalEnergyConsumption(self, handle, millijoules):
        card = handle.card
        if card.lost or not card.counts:
            return NOT_SUPPORTED
        return _give(millijoules, 1000 * card.joules)

    def nvmlDeviceGetUtilizationRates(self, handle, rates):
        rates._obj.gpu = 100 * handle.card.busy
        return 0


def _give(pointer, value):
    pointer._obj.value = round(value)
    return 0
