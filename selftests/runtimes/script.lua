-- SPDX-License-Identifier: GPL-2.0-or-later
local ffi = require('ffi')
ffi.cdef('void *malloc(size_t); void free(void *);')
print('ready')
io.flush()
io.read()

local sum, words = 0, {}
for i = 1, 3000 do
	local size = 1 + i % 100
	local block = ffi.cast('char *', ffi.C.malloc(size))
	ffi.fill(block, size, 97 + i % 26)
	-- A Lua number has 53 bits, which is enough for an address without a tag.
	local again = ffi.cast('char *', tonumber(ffi.cast('uintptr_t', block + size - 1)))
	sum = sum + again[0]
	words[ffi.string(block, size)] = i
	ffi.C.free(block)
end
for word, i in pairs(words) do
	sum = sum + #word * i
end
print(sum)
