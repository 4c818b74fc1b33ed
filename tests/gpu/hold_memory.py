"""Runs a command while this process holds nearly all of the first GPU's memory."""

import argparse
import ctypes
import subprocess
import sys

MEBIBYTE = 1 << 20


def call(driver: ctypes.CDLL, name: str, *arguments: object) -> None:
    status = getattr(driver, name)(*arguments)
    if status != 0:
        sys.exit(f"hold_memory.py: {name} gave {status}")


def free_bytes(driver: ctypes.CDLL) -> int:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    call(driver, "cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
    return free.value


def new_context(driver: ctypes.CDLL) -> ctypes.c_void_p:
    context = ctypes.c_void_p()
    call(driver, "cuCtxCreate_v2", ctypes.byref(context), 0, 0)
    return context


def context_bytes(driver: ctypes.CDLL) -> int:
    before = free_bytes(driver)
    context = new_context(driver)
    after = free_bytes(driver)
    call(driver, "cuCtxDestroy_v2", context)
    return before - after


def hold_all_but(driver: ctypes.CDLL, spare: int) -> None:
    address = ctypes.c_uint64()
    size = 1 << 36
    while size >= 2 * MEBIBYTE:
        fits = free_bytes(driver) - size >= spare
        if not fits or driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(size)) != 0:
            size //= 2


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--room-for-a-context", action="store_true", help="leaves that much more")
    parser.add_argument("mebibytes", type=int, help="how much to leave free")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()

    driver = ctypes.CDLL("libcuda.so.1")
    call(driver, "cuInit", 0)
    new_context(driver)
    context = context_bytes(driver) if options.room_for_a_context else 0
    hold_all_but(driver, options.mebibytes * MEBIBYTE + context)
    return subprocess.run(options.command, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
