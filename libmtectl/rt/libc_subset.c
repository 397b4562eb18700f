// SPDX-License-Identifier: MIT
/* The attached heap has no imports, but the compiler calls these two to clear and copy structs. */
#include <string.h>

void *memset(void *to, int byte, size_t size)
{
	while (size--)
		((char *)to)[size] = (char)byte;
	return to;
}

void *memcpy(void *to, const void *from, size_t size)
{
	while (size--)
		((char *)to)[size] = ((const char *)from)[size];
	return to;
}
