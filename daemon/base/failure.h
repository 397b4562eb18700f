/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Errors for the operator, and the daemon's log. */
#ifndef BASE_FAILURE_H
#define BASE_FAILURE_H

#include <errno.h>
#include <stdio.h>
#include <systemd/sd-daemon.h>

/* One line for the operator: the cause, a semicolon, and the remedy. */
struct failure {
	char text[512];
};

/* Evaluates to @err, a negative errno, which "%m" also shows. */
#define fail(failure, err, ...)                                                  \
	({                                                                       \
		int err_ = (err);                                                \
		errno = -err_;                                                   \
		snprintf((failure)->text, sizeof((failure)->text), __VA_ARGS__); \
		err_ < 0 ? err_ : -EIO;                                          \
	})

/* The daemon's standard error is the journal. */
#define log_error(err, format, ...) \
	(errno = -(err), fprintf(stderr, SD_ERR format "\n", ##__VA_ARGS__))
#define log_notice(format, ...) fprintf(stderr, SD_NOTICE format "\n", ##__VA_ARGS__)

#endif
