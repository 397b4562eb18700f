/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Variables that free or close what they hold when they go out of scope. */
#ifndef BASE_CLEANUP_H
#define BASE_CLEANUP_H

#include <dirent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* libiberty has one too. */
#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif

#define STRINGIFY_(text) #text
#define STRINGIFY(macro) STRINGIFY_(macro)

#define __cleanup(function) __attribute__((__cleanup__(function)))
#define __autofree __cleanup(freep)
#define __autoclose __cleanup(closep)
#define __autojson __cleanup(sd_json_variant_unrefp)

/* Defines FUNCTIONp(), which calls FUNCTION on a variable unless that is NULL. */
#define DEFINE_CLEANUP(type, function)                 \
	static inline void function##p(type *variable) \
	{                                              \
		if (*variable)                         \
			function(*variable);           \
	}

/* Moves a pointer out of a variable that has a cleanup attribute. */
#define TAKE(variable)                                    \
	({                                                \
		__typeof__(variable) taken_ = (variable); \
		(variable) = NULL;                        \
		taken_;                                   \
	})

static inline void freep(void *variable)
{
	free(*(void **)variable);
}

static inline void closep(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

DEFINE_CLEANUP(DIR *, closedir)
DEFINE_CLEANUP(FILE *, fclose)

#endif
