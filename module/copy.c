// SPDX-License-Identifier: GPL-2.0-only
/*
 * Copies from the page cache to the caller's memory, and tags it in the same pass.
 *
 * A first round copies what is cached and starts reading the rest. A second
 * waits for those reads, which have run side by side.
 */
#include <linux/file.h>
#include <linux/fsnotify.h>
#include <linux/magic.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>
#include <linux/sched/xacct.h>
#include <linux/swap.h>
#include <linux/uaccess.h>
#include <linux/uio.h>
#include <asm/mte.h>

#include "copy.h"
#include "tags.h"

#define FOLIOS_AT_ONCE 4

/* The file of the last copy, which is usually that of the next. */
struct source {
	struct fd held;
	int fd;
	int err;
	bool was_read;
};

static bool is_on(struct file *file, unsigned long magic)
{
	return file_inode(file)->i_sb->s_magic == magic;
}

/* An empty read fails if the file system was shut down. */
static int read_nothing(struct file *file)
{
	struct kiocb request = { .ki_filp = file };
	struct iov_iter nothing;

	iov_iter_ubuf(&nothing, ITER_DEST, NULL, 0);
	return file->f_op->read_iter(&request, &nothing);
}

/* Other file systems lock or revalidate before they trust the page cache. */
static int check_file(struct file *file)
{
	if (!file)
		return -EBADF;
	if (!(file->f_mode & FMODE_PREAD))
		return -ESPIPE;
	if (!(file->f_mode & FMODE_READ))
		return -EBADF;
	if (!S_ISREG(file_inode(file)->i_mode) || IS_DAX(file_inode(file)) ||
	    file->f_flags & O_DIRECT || !file->f_op->read_iter)
		return -EAGAIN;
	if (is_on(file, EXT4_SUPER_MAGIC))
		return read_nothing(file);
	return is_on(file, TMPFS_MAGIC) ? 0 : -EAGAIN;
}

static void source_close(struct source *source)
{
	if (source->was_read) {
		file_accessed(fd_file(source->held));
		fsnotify_access(fd_file(source->held));
	}
	fdput(source->held);
}

static int source_select(struct source *source, int fd)
{
	if (fd_empty(source->held) || source->fd != fd) {
		if (!fd_empty(source->held))
			source_close(source);
		*source = (struct source){ .held = fdget(fd), .fd = fd };
		source->err = check_file(fd_file(source->held));
	}
	return source->err;
}

static __always_inline bool is_readable(struct folio *folio)
{
	return folio_test_uptodate(folio) && !folio_test_hwpoison(folio) &&
	       !(folio_test_large(folio) && folio_test_has_hwpoisoned(folio));
}

/* Takes consecutive folios in one walk, and stops at any that needs more than a reference. */
static unsigned int get_ready_folios(struct address_space *mapping, loff_t position, loff_t end,
				     struct folio **folios)
{
	XA_STATE(xas, &mapping->i_pages, position >> PAGE_SHIFT);
	pgoff_t last = (end - 1) >> PAGE_SHIFT;
	unsigned int count = 0;
	struct folio *folio;

	rcu_read_lock();
	for (folio = xas_load(&xas);; folio = xas_next(&xas)) {
		pgoff_t next;

		if (!folio || xa_is_internal(folio) || xa_is_value(folio) || !folio_try_get(folio))
			break;
		if (folio != xas_reload(&xas) || !is_readable(folio) ||
		    folio_test_readahead(folio)) {
			folio_put(folio);
			break;
		}
		folios[count++] = folio;
		next = folio_next_index(folio);
		if (next > last || count == FOLIOS_AT_ONCE)
			break;
		if (folio_test_large(folio))
			xas_advance(&xas, next - 1);
	}
	rcu_read_unlock();
	return count;
}

/* -EINPROGRESS means that a read is under way. */
static noinline struct folio *find_folio(struct file *file, loff_t position, loff_t end)
{
	struct address_space *mapping = file->f_mapping;
	pgoff_t index = position >> PAGE_SHIFT, count = DIV_ROUND_UP(end, PAGE_SIZE) - index;
	struct folio *folio = filemap_get_folio(mapping, index);

	if (IS_ERR(folio)) {
		/* A hole or a page in swap. */
		if (is_on(file, TMPFS_MAGIC))
			return ERR_PTR(-EAGAIN);
		page_cache_sync_readahead(mapping, &file->f_ra, file, index, count);
		return ERR_PTR(-EINPROGRESS);
	}
	if (unlikely(folio_test_readahead(folio)))
		page_cache_async_readahead(mapping, &file->f_ra, file, folio, count);
	if (likely(is_readable(folio)))
		return folio;
	folio_put(folio);
	return ERR_PTR(-EINPROGRESS);
}

/* Reading one byte leaves the waiting, the retries and the errors to the file system. */
static noinline struct folio *await_folio(struct file *file, loff_t position, loff_t end)
{
	loff_t at = position;
	struct folio *folio;
	ssize_t got;
	char byte;

	got = kernel_read(file, &byte, 1, &at);
	if (got <= 0)
		return ERR_PTR(got < 0 ? got : -ENODATA);
	folio = find_folio(file, position, end);
	return folio == ERR_PTR(-EINPROGRESS) ? ERR_PTR(-EAGAIN) : folio;
}

/* Drops the references, and moves @position on. */
static int copy_folios(void __user *to, loff_t *position, loff_t end, struct folio **folios,
		       unsigned int count)
{
	unsigned int i;
	int err = 0;

	for (i = 0; i < count; i++) {
		struct folio *folio = folios[i];
		size_t offset = offset_in_folio(folio, *position);
		size_t size = min_t(loff_t, folio_size(folio) - offset, end - *position);

		if (!err)
			err = tags_copy_to_user(to, folio_address(folio) + offset, size);
		folio_mark_accessed(folio);
		folio_put(folio);
		*position += size;
		to += size;
	}
	return err;
}

static int copy_range(struct file *file, void __user *to, loff_t start, loff_t end, bool wait)
{
	struct inode *inode = file_inode(file);
	struct folio *folios[FOLIOS_AT_ONCE];
	loff_t position = start;

	while (position < end) {
		unsigned int count;
		int err;

		if (end > i_size_read(inode))
			return -ENODATA;
		if (fatal_signal_pending(current))
			return -EINTR;
		count = get_ready_folios(file->f_mapping, position, end, folios);
		if (unlikely(!count)) {
			folios[count++] = find_folio(file, position, end);
			if (folios[0] == ERR_PTR(-EINPROGRESS) && wait)
				folios[0] = await_folio(file, position, end);
			if (IS_ERR(folios[0]))
				return PTR_ERR(folios[0]);
		}
		err = copy_folios(to + (position - start), &position, end, folios, count);
		if (err)
			return err;
	}
	/* Truncation lowers the size first, and then zeroes what we may have been copying. */
	smp_rmb();
	return end > i_size_read(inode) ? -ENODATA : 0;
}

/* Security modules judge the file once for each call, as in readv(). Only fanotify sees ranges. */
static int check_permission(const struct source *source, loff_t position, size_t size)
{
	struct file *file = fd_file(source->held);

	if (source->was_read &&
	    !fsnotify_sb_has_priority_watchers(file_inode(file)->i_sb, FSNOTIFY_PRIO_CONTENT))
		return 0;
	return rw_verify_area(READ, file, &position, size);
}

static int copy_one(struct source *source, const struct mtectl_copy *copy, bool wait)
{
	loff_t position = copy->offset;
	int err;

	if (copy->flags || copy->address % MTE_GRANULE_SIZE || copy->size % MTECTL_COPY_UNIT ||
	    !copy->size || copy->size > MTECTL_COPY_MAX_SIZE ||
	    copy->offset > LLONG_MAX - copy->size)
		return -EINVAL;
	err = source_select(source, copy->fd);
	if (err)
		return err;
	if (position % MTECTL_COPY_UNIT)
		return -EAGAIN;

	err = check_permission(source, position, copy->size);
	if (!err)
		err = copy_range(fd_file(source->held), u64_to_user_ptr(copy->address), position,
				 position + copy->size, wait);
	if (err)
		return err == -ERESTARTSYS ? -EINTR : err;
	source->was_read = true;
	add_rchar(current, copy->size);
	return copy->size;
}

/* For so few bytes, this is cheaper than copy_from_user(). */
static __always_inline int get_copy(const struct mtectl_copy __user *from, struct mtectl_copy *copy)
{
	if (!user_read_access_begin(from, sizeof(*from)))
		return -EFAULT;
	unsafe_get_user(copy->address, &from->address, fault);
	unsafe_get_user(copy->offset, &from->offset, fault);
	unsafe_get_user(copy->size, &from->size, fault);
	unsafe_get_user(copy->fd, &from->fd, fault);
	unsafe_get_user(copy->flags, &from->flags, fault);
	user_read_access_end();
	return 0;
fault:
	user_read_access_end();
	return -EFAULT;
}

/* Takes the copies that are finished out of the set @pending. */
static int copy_round(struct source *source, struct mtectl_copy __user *copies, u64 *pending,
		      bool wait)
{
	u64 left;

	for (left = *pending; left; left &= left - 1) {
		unsigned int i = __ffs64(left);
		struct mtectl_copy copy;
		int result;

		if (get_copy(&copies[i], &copy))
			return -EFAULT;
		result = copy_one(source, &copy, wait);
		if (result == -EINPROGRESS && !wait)
			continue;
		if (put_user(result, &copies[i].result))
			return -EFAULT;
		*pending &= ~BIT_ULL(i);
		if (*pending)
			cond_resched();
	}
	return 0;
}

int copy_batch(const struct mtectl_batch __user *argument)
{
	struct source source = {};
	struct mtectl_batch batch;
	u64 pending;
	int err;

	if (copy_from_user(&batch, argument, sizeof(batch)))
		return -EFAULT;
	if (batch.flags || !batch.count || batch.count > MTECTL_COPY_MAX_COUNT)
		return -EINVAL;

	pending = GENMASK_ULL(batch.count - 1, 0);
	err = copy_round(&source, u64_to_user_ptr(batch.copies), &pending, false);
	if (!err && pending)
		err = copy_round(&source, u64_to_user_ptr(batch.copies), &pending, true);
	source_close(&source);
	return err;
}
