# SPDX-License-Identifier: GPL-2.0-or-later
import ctypes
import re
import zlib

print("ready", flush=True)
input()

total, records = 0, {}
for i in range(1500):
    text = "word%d " % i * (1 + i % 200)
    buffer = ctypes.create_string_buffer(text.encode())
    records[i % 100] = ctypes.string_at(ctypes.addressof(buffer))
    total += zlib.crc32(records[i % 100]) + re.search(r"\d+ $", text[-20:]).start()
print(total, len(records))
