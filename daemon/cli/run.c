// SPDX-License-Identifier: GPL-2.0-or-later
/* run: preloads the heap, which sets the mode itself in every program that inherits it. */
#include <fcntl.h>
#include <limits.h>
#include <paths.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/host.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/client.h"
#include "elf/elf_file.h"

/* Where execvp() will find it. */
static char *find_program(const char *name)
{
	const char *search = getenv("PATH") ?: _PATH_DEFPATH;

	if (strchr(name, '/'))
		return strdup(name);
	for (;; search++) {
		int length = (int)strcspn(search, ":");
		struct stat status;
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%.*s%s%s", length, search, length ? "/" : "", name);
		if (!access(path, X_OK) && !stat(path, &status) && S_ISREG(status.st_mode))
			return strdup(path);
		search += length;
		if (!*search)
			return NULL;
	}
}

/* The dynamic linker ignores LD_PRELOAD for a program that gains privileges. */
static bool gains_privileges(const char *path)
{
	struct stat status;

	return !stat(path, &status) &&
	       ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
		(status.st_mode & S_ISGID && status.st_gid != getgid()) ||
		(getuid() && getxattr(path, "security.capability", NULL, 0) > 0));
}

static int check_program(const char *name, struct failure *failure)
{
	__autofree char *path = find_program(name);
	__autoclose int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	__cleanup(elf_endp) Elf *elf = fd < 0 ? NULL : elf_file_open(fd);
	GElf_Phdr interpreter;

	if (path && gains_privileges(path))
		return fail(failure, -EPERM,
			    "%s gains privileges when it starts, so nothing can be preloaded; "
			    "start it, and use 'mtectl enable --pid'",
			    name);
	if (elf_kind(elf) == ELF_K_ELF && !elf_file_segment(elf, PT_INTERP, 0, &interpreter))
		return fail(failure, -ENOEXEC,
			    "%s is statically linked, so its allocator cannot be replaced; "
			    "use a dynamically linked build",
			    name);
	return 0;
}

static bool lists_mode(sd_json_variant *host, enum mtectl_check mode)
{
	sd_json_variant *modes = sd_json_variant_by_key(host, "modes");

	for (size_t i = 0; i < sd_json_variant_elements(modes); i++)
		if (!strcmp(sd_json_variant_string(sd_json_variant_by_index(modes, i)),
			    mode_name(mode)))
			return true;
	return false;
}

/* Every CPU with MTE has sync mode, and enforcing is of use even if nobody records the faults. */
static int check_host(struct setting setting, struct failure *failure)
{
	bool basic = setting.mode == MTECTL_CHECK_SYNC || setting.mode == MTECTL_CHECK_OFF;
	__autojson sd_json_variant *host = NULL, *parameters = NULL;
	int err = host_check_mte(failure);

	if (err)
		return err;
	if (access(HEAP_PATH, R_OK))
		return fail(failure, -errno, "cannot read %s: %m; reinstall mtectl", HEAP_PATH);

	if (sd_json_buildo(&parameters,
			   SD_JSON_BUILD_PAIR_BOOLEAN("device", setting_needs_device(setting))) < 0)
		return fail(failure, -ENOMEM, "%m");
	err = client_call("Describe", parameters, &host, failure);
	if (!err && json_string(host, "problem"))
		err = fail(failure, -ENODEV, "%s", json_string(host, "problem"));
	if (err && basic && !setting.audit) {
		fprintf(stderr, "mtectl: faults will not be recorded: %s\n", failure->text);
		return 0;
	}
	if (err)
		return err;

	if (json_string(host, "forbidden"))
		return fail(failure, -EPERM,
			    "the seccomp filter in force here forbids %s(), which the heap needs; "
			    "allow it",
			    json_string(host, "forbidden"));
	if (!basic && !lists_mode(host, setting.mode))
		return fail(failure, -EOPNOTSUPP, "this CPU has no %s mode; use --mode sync",
			    mode_name(setting.mode));
	if (setting_needs_device(setting) && access("/dev/mtectl", R_OK))
		return fail(
			failure, -errno,
			"--audit and --mode asymm need /dev/mtectl: %m; make it available here");
	return 0;
}

static int set_environment(struct setting setting)
{
	const char *others = getenv("LD_PRELOAD") ?: "";
	__autofree char *preload = NULL;
	char pid[16];

	snprintf(pid, sizeof(pid), "%d", getpid());
	if (asprintf(&preload, "%s%s%s", HEAP_PATH, *others ? ":" : "", others) < 0) {
		preload = NULL;
		return -1;
	}
	return setenv("LD_PRELOAD", preload, true) || setenv(HEAP_RUN_PID, pid, true) ||
	       setenv(HEAP_ENVIRONMENT, setting_words(setting).text, true);
}

int verb_run(const struct arguments *arguments, struct failure *failure)
{
	const char *name = arguments->operands[0];
	int err = check_host(arguments->setting, failure) ?: check_program(name, failure);

	if (err)
		return err;
	if (!set_environment(arguments->setting))
		execvp(name, arguments->operands);
	return fail(failure, -errno, "cannot run %s: %m; check the command", name);
}
