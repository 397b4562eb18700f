# SPDX-License-Identifier: GPL-2.0-or-later
"""Does what each line says with a small object, as a faulty extension would."""
import ctypes
import sys

allocate, free = ctypes.pythonapi.PyObject_Malloc, ctypes.pythonapi.PyObject_Free
allocate.restype, free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
kept: int = allocate(32)

print("ready", flush=True)
for line in sys.stdin:
    sys.stdout.isatty()  # The adapter starts at the first call that may block.
    free(kept)
    kept = allocate(32)
    if line == "past_end\n":
        ctypes.c_char.from_address(kept + 32).value
    elif line == "after_free\n":
        stale = ctypes.c_char.from_address(kept)
        free(kept)
        stale.value
    elif line == "double_free\n":
        free(kept)
        free(kept)
    print("tagged" if kept >> 56 else "untagged", flush=True)
