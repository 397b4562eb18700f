// SPDX-License-Identifier: GPL-2.0-or-later
/* The verb import: adds exports and journals to a store, in a single transaction. */
#include <ctype.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-journal.h>

#include "api/fault_text.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "cli/listing.h"
#include "store/store.h"

#define PROGRESS_USEC (2 * USEC_PER_SEC)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct import {
	struct store *store;
	int64_t added, known, last_progress;
};

static int add_fault(struct import *import, const char *line, struct failure *failure)
{
	int64_t id = store_add(import->store, line, 0, failure);

	if (id < 0)
		return (int)id;
	import->added += id > 0;
	import->known += id == 0;
	if (clock_usec(CLOCK_MONOTONIC_COARSE) - import->last_progress > PROGRESS_USEC) {
		import->last_progress = clock_usec(CLOCK_MONOTONIC_COARSE);
		fprintf(stderr, "Read %" PRIi64 " faults...%c", import->added + import->known,
			isatty(STDERR_FILENO) ? '\r' : '\n');
	}
	return 0;
}

/* @is_last: the input ends here, so the line needs no newline. */
static int add_line(struct import *import, char *line, bool is_last, struct failure *failure)
{
	size_t length = strlen(line);

	if (length > FAULT_TEXT_MAX)
		return fail(failure, -EFBIG,
			    "the line is longer than 2 MiB; use the output of 'mtectl export'");
	if (!is_last && (!length || line[length - 1] != '\n'))
		return fail(failure, -EBADMSG,
			    "this is not UTF-8 text; unpack or convert it first");
	while (length && isspace((unsigned char)line[length - 1]))
		line[--length] = '\0';
	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	line += strspn(line, " \t");
	return *line ? add_fault(import, line, failure) : 0;
}

static int import_lines(struct import *import, const char *path, struct failure *failure)
{
	__cleanup(fclosep) FILE *opened = strcmp(path, "-") ? fopen(path, "re") : NULL;
	FILE *file = strcmp(path, "-") ? opened : stdin;
	__autofree char *line = malloc(FAULT_TEXT_MAX + 2);
	static char buffer[1 << 16];
	struct failure cause;

	if (opened)
		setvbuf(opened, buffer, _IOFBF, sizeof(buffer));
	for (size_t number = 1; file && line && fgets(line, FAULT_TEXT_MAX + 2, file); number++) {
		int err = add_line(import, line, feof(file) && *line, &cause);

		if (err)
			return fail(failure, err, "%s:%zu: %s", path, number, cause.text);
	}
	if (!file || !line || ferror(file))
		return fail(failure, -errno, "cannot read %s: %m; check its path and rights", path);
	return 0;
}

static char *get_field(sd_journal *journal, const char *name)
{
	const void *data;
	size_t size;

	if (sd_journal_get_data(journal, name, &data, &size) < 0 || size > FAULT_TEXT_MAX)
		return NULL;
	return strndup((const char *)data + strlen(name) + 1, size - strlen(name) - 1);
}

/* @changes has the fields in which a repeat differs from @fault. */
static int add_repeat(struct import *import, sd_json_variant *fault, sd_json_variant *changes,
		      struct failure *failure)
{
	__autojson sd_json_variant *repeat = sd_json_variant_ref(fault);
	__autofree char *line = NULL;

	if (sd_json_variant_merge_object(&repeat, changes) < 0 ||
	    sd_json_variant_set_field_boolean(&repeat, "repeat", true) < 0 ||
	    fault_text_format(repeat, &line))
		return fail(failure, -EBADMSG,
			    "an entry's list of faults is malformed; leave its file out");
	return add_fault(import, line, failure);
}

/* MTECTL_EARLIER lists the repeats that the daemon's rate limit folded into this entry. */
static int add_entry(struct import *import, sd_journal *journal, struct failure *failure)
{
	__autofree char *report = get_field(journal, "MTECTL_REPORT");
	__autofree char *others = get_field(journal, "MTECTL_EARLIER");
	__autojson sd_json_variant *fault = NULL, *earlier = NULL;

	if (!report || !others || sd_json_parse(others, 0, &earlier, NULL, NULL) < 0 ||
	    (json_length(earlier) && sd_json_parse(report, 0, &fault, NULL, NULL) < 0))
		return fail(failure, -EBADMSG,
			    "an entry has no whole report; check it with 'journalctl --verify'");
	for (size_t i = 0; i < json_length(earlier); i++) {
		int err = add_repeat(import, fault, sd_json_variant_by_index(earlier, i), failure);

		if (err)
			return err;
	}
	return add_fault(import, report, failure);
}

/* Any user can log our MESSAGE_ID, but journald sets _UID, so only root's entries count. */
static int select_faults(sd_journal *journal)
{
	int err = sd_journal_add_match(journal, "MESSAGE_ID=" MESSAGE_FAULT, 0);

	if (err < 0)
		return err;
	err = sd_journal_add_match(journal, "_UID=0", 0);
	if (err < 0)
		return err;
	err = sd_journal_set_data_threshold(journal, FAULT_TEXT_MAX + 1);
	if (err < 0)
		return err;
	return sd_journal_seek_head(journal);
}

static int fail_journal(struct failure *failure, int err, const char *path)
{
	return fail(failure, err,
		    "cannot read the journal %s: %m; check it with 'journalctl --verify'", path);
}

static int import_journal(struct import *import, const char *path, bool is_directory,
			  struct failure *failure)
{
	__cleanup(sd_journal_closep) sd_journal *journal = NULL;
	struct failure cause;
	int err;

	if (is_directory)
		err = sd_journal_open_directory(&journal, path, 0);
	else
		err = sd_journal_open_files(&journal, (const char *[]){ path, NULL }, 0);
	if (err < 0)
		return fail_journal(failure, err, path);
	if (sd_journal_next(journal) <= 0)
		return fail(
			failure, -ENOENT,
			"%s has no journal entries that you may read; check the path and rights",
			path);
	err = select_faults(journal);
	if (err < 0)
		return fail_journal(failure, err, path);

	while ((err = sd_journal_next(journal)) > 0) {
		err = add_entry(import, journal, &cause);
		if (err)
			return fail(failure, err, "%s: %s", path, cause.text);
	}
	return err ? fail_journal(failure, err, path) : 0;
}

static int import_path(struct import *import, const char *path, struct failure *failure)
{
	struct stat status;
	bool is_directory = !stat(path, &status) && S_ISDIR(status.st_mode);

	if (is_directory || !strncmp(strrchr(path, '.') ?: "", ".journal", strlen(".journal")))
		return import_journal(import, path, is_directory, failure);
	return import_lines(import, path, failure);
}

static int import_paths(struct import *import, char **paths, struct failure *failure)
{
	int err = store_begin(import->store, failure);

	for (; *paths && !err; paths++)
		err = import_path(import, *paths, failure);
	/* Commits, or after an error rolls back. */
	return store_end(import->store, err, failure);
}

int verb_import(const struct arguments *arguments, struct failure *failure)
{
	struct import import = { .last_progress = clock_usec(CLOCK_MONOTONIC_COARSE) };
	char **paths = arguments->operands[0] ? arguments->operands : (char *[]){ "-", NULL };
	bool is_new;
	int err;

	if (!arguments->db)
		return fail(failure, -EUSAGE, "into which store? Give --db FILE");
	if (!arguments->operands[0] && isatty(STDIN_FILENO))
		return fail(failure, -EUSAGE,
			    "import needs exports or a journal directory; see 'mtectl --help'");
	is_new = access(arguments->db, F_OK);
	err = store_open(arguments->db, STORE_IMPORT, &import.store, failure);
	if (!err)
		err = import_paths(&import, paths, failure);
	store_close(import.store);
	if (err) {
		/* A failed import leaves no new store behind, unless another command has it open. */
		if (is_new && err != -EBUSY)
			unlink(arguments->db);
		return err;
	}
	print_line("Imported %" PRIi64 " faults; %" PRIi64 " were there already.", import.added,
		   import.known);
	return 0;
}
