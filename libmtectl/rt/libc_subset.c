// SPDX-License-Identifier: MIT
/*
 * The little of libc that examining an object takes, for the attached heap, which
 * has no imports. Errors leave errno alone. madvise() is our own entry point.
 */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rt/system_call.h"

static long checked(long result)
{
	return result < 0 ? -1 : result;
}

int open(const char *path, int flags, ...)
{
	return (int)checked(CALL(openat, AT_FDCWD, (uintptr_t)path, flags));
}

int close(int fd)
{
	return (int)checked(CALL(close, fd));
}

int fstat(int fd, struct stat *status)
{
	return (int)checked(CALL(fstat, fd, (uintptr_t)status));
}

ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
	return checked(CALL(pread64, fd, (uintptr_t)buffer, size, offset));
}

ssize_t pwrite(int fd, const void *buffer, size_t size, off_t offset)
{
	return checked(CALL(pwrite64, fd, (uintptr_t)buffer, size, offset));
}

void *mmap(void *address, size_t size, int prot, int flags, int fd, off_t offset)
{
	return (void *)checked(CALL(mmap, (uintptr_t)address, size, prot, flags, fd, offset));
}

int munmap(void *address, size_t size)
{
	return (int)checked(CALL(munmap, (uintptr_t)address, size));
}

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

int memcmp(const void *one, const void *other, size_t size)
{
	for (const unsigned char *a = one, *b = other; size--; a++, b++)
		if (*a != *b)
			return *a - *b;
	return 0;
}

/* Horspool's search, because all of a large library's constants may pass through it. */
void *memmem(const void *text, size_t text_size, const void *word, size_t size)
{
	const unsigned char *bytes = text, *letters = word;
	size_t shifts[UCHAR_MAX + 1];

	if (!size)
		return (void *)text;
	for (size_t byte = 0; byte <= UCHAR_MAX; byte++)
		shifts[byte] = size;
	for (size_t i = 0; i + 1 < size; i++)
		shifts[letters[i]] = size - 1 - i;
	for (size_t at = 0; at + size <= text_size; at += shifts[bytes[at + size - 1]])
		if (!memcmp(bytes + at, word, size))
			return (void *)(bytes + at);
	return NULL;
}

size_t strlen(const char *text)
{
	size_t length = 0;

	while (text[length])
		length++;
	return length;
}

int strncmp(const char *a, const char *b, size_t most)
{
	for (; most; a++, b++, most--)
		if (*a != *b || !*a)
			return (unsigned char)*a - (unsigned char)*b;
	return 0;
}

int strcmp(const char *a, const char *b)
{
	return strncmp(a, b, SIZE_MAX);
}

char *strstr(const char *text, const char *word)
{
	size_t length = strlen(word);

	for (; strncmp(text, word, length) != 0; text++)
		if (!*text)
			return NULL;
	return (char *)text;
}
