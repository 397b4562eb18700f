# SPDX-License-Identifier: GPL-2.0-or-later
# Passes blocks between the program's allocator and functions looked up in libc's own
# handle, which no preloaded library can replace. Prints the tags that it saw.
import ctypes
import sys

libc = ctypes.CDLL("libc.so.6")
program = ctypes.CDLL(None)
for handle in libc, program:
    handle.malloc.restype = handle.strdup.restype = ctypes.c_void_p
    handle.free.argtypes = [ctypes.c_void_p]

print("ready", flush=True)
for line in sys.stdin:
    pairs = [(program.malloc(40), libc), (libc.strdup(b"text"), libc), (libc.malloc(40), program)]
    for block, handle in pairs:
        handle.free(block)
    print(*("tagged" if block >> 56 else "untagged" for block, _ in pairs), flush=True)
