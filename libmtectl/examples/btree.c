// SPDX-License-Identifier: MIT
/*
 * A buffer manager on a pool, and a B+tree on it that links nodes by page id.
 *
 *	cc -g btree.c $(pkg-config --cflags --libs mtectl) -o btree
 *	./btree FILE [--malloc] [--bug]
 *
 * It stores numbers with their squares, then scans them and looks up a partner
 * for each. --bug unpins the scanned leaf too early. --malloc takes the frames
 * from malloc(), as a buffer manager does before it is ported.
 */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <mtectl/pool.h>

#define PAGE_SIZE 512
#define FRAMES 8
#define MAX_PAGES 1024
#define KEYS 2003
#define FANOUT 62

/* An inner node's entry leads to the keys from its own on. */
struct node {
	uint32_t count, is_leaf;
	uint32_t next; /* the leaf to the right, or 0 */
	struct entry {
		uint32_t key, value;
	} entries[FANOUT];
};

static struct frame {
	uint32_t page; /* 0 for none */
	unsigned int pins;
	bool dirty;
	void *malloced;
} frames[FRAMES];

static struct mtectl_pool *pool;
static struct mtectl_file file;
static unsigned int frame_of[MAX_PAGES], hand;
static uint32_t page_count, root;

static void *data_of(unsigned int frame)
{
	return pool ? mtectl_pool_pointer(pool, frame) : frames[frame].malloced;
}

static void transfer(unsigned int frame, bool write)
{
	struct mtectl_io io = { frame, file, (uint64_t)frames[frame].page * PAGE_SIZE, NULL, 0 };

	if (pool && write)
		mtectl_pool_write(pool, &io, 1);
	else if (pool)
		mtectl_pool_load(pool, &io, 1, 0);
	else if (write)
		io.result = pwrite(file.fd, data_of(frame), PAGE_SIZE, io.offset);
	else
		io.result = pread(file.fd, data_of(frame), PAGE_SIZE, io.offset);
	if (io.result != PAGE_SIZE)
		errx(1, "cannot %s page %u", write ? "write" : "read", frames[frame].page);
}

static struct node *pin(uint32_t page)
{
	if (frames[frame_of[page]].page != page) {
		do
			hand = (hand + 1) % FRAMES;
		while (frames[hand].pins);
		if (frames[hand].dirty)
			transfer(hand, true);
		frames[hand].page = page;
		frames[hand].dirty = false;
		frame_of[page] = hand;
		transfer(hand, false);
	}
	frames[frame_of[page]].pins++;
	return data_of(frame_of[page]);
}

static void unpin(uint32_t page, bool dirty)
{
	frames[frame_of[page]].pins--;
	frames[frame_of[page]].dirty |= dirty;
}

static uint32_t new_node(bool is_leaf, uint32_t next, const struct entry *entries, uint32_t count)
{
	uint32_t page = ++page_count;
	struct node *node = pin(page);

	*node = (struct node){ .count = count, .is_leaf = is_leaf, .next = next };
	memcpy(node->entries, entries, count * sizeof(*entries));
	unpin(page, true);
	return page;
}

/* The last entry whose key is not above @key. Key 0 is always in the tree. */
static uint32_t position(const struct node *node, uint32_t key)
{
	uint32_t at = node->count - 1;

	while (node->entries[at].key > key)
		at--;
	return at;
}

/* If the node splits, returns the entry for its new sibling. */
static struct entry insert_below(uint32_t page, struct entry entry)
{
	struct node *node = pin(page);
	uint32_t at = position(node, entry.key) + 1;
	struct entry sibling = { 0, 0 };

	if (!node->is_leaf)
		entry = insert_below(node->entries[at - 1].value, entry);
	if (entry.key) {
		memmove(&node->entries[at + 1], &node->entries[at],
			(node->count++ - at) * sizeof(entry));
		node->entries[at] = entry;
	}
	if (node->count == FANOUT) {
		node->count = FANOUT / 2;
		sibling.key = node->entries[FANOUT / 2].key;
		sibling.value =
			new_node(node->is_leaf, node->next, &node->entries[FANOUT / 2], FANOUT / 2);
		node->next = sibling.value;
	}
	unpin(page, entry.key);
	return sibling;
}

static void insert(uint32_t key, uint32_t value)
{
	struct entry sibling = insert_below(root, (struct entry){ key, value });

	if (sibling.key)
		root = new_node(false, 0, (struct entry[]){ { 0, root }, sibling }, 2);
}

static uint32_t look_up(uint32_t key)
{
	uint32_t value = root;

	for (bool is_leaf = false; !is_leaf;) {
		uint32_t page = value;
		const struct node *node = pin(page);

		is_leaf = node->is_leaf;
		value = node->entries[position(node, key)].value;
		unpin(page, false);
	}
	return value;
}

static uint32_t partner_of(uint32_t key)
{
	return key * 577 % KEYS;
}

/* Page 1 stays the leftmost leaf. */
static uint64_t join(bool bug)
{
	uint64_t sum = 0;

	for (uint32_t page = 1, next; page; page = next) {
		const struct node *leaf = pin(page);
		uint32_t count = leaf->count;

		next = leaf->next;
		/* The bug: the look-ups can now evict the leaf, and its frame gets another page. */
		if (bug)
			unpin(page, false);
		for (uint32_t i = 0; i < count; i++)
			sum += look_up(partner_of(leaf->entries[i].key));
		if (!bug)
			unpin(page, false);
	}
	return sum;
}

static void open_buffers(const char *path, bool use_malloc)
{
	struct mtectl_pool_options options = { sizeof(options), "btree", PAGE_SIZE, FRAMES, 0 };
	int error;

	file.fd = open(path, O_RDWR | O_CREAT | O_EXCL, 0600);
	if (file.fd < 0 || ftruncate(file.fd, MAX_PAGES * PAGE_SIZE))
		err(1, "cannot create %s", path);
	if (use_malloc) {
		for (unsigned int i = 0; i < FRAMES; i++)
			frames[i].malloced = malloc(PAGE_SIZE);
		return;
	}
	error = mtectl_pool_new(&options, &pool);
	if (error)
		errx(1, "cannot create the pool: %s", strerror(-error));
	file = mtectl_pool_file(pool, file.fd, NULL);
}

int main(int argc, char **argv)
{
	bool use_malloc = false, bug = false;
	uint64_t expected = 0;

	for (int i = 2; i < argc; i++) {
		use_malloc |= !strcmp(argv[i], "--malloc");
		bug |= !strcmp(argv[i], "--bug");
	}
	if (argc != 2 + use_malloc + bug)
		errx(2, "usage: btree FILE [--malloc] [--bug]");
	open_buffers(argv[1], use_malloc);

	root = new_node(true, 0, &(struct entry){ 0, 0 }, 1);
	for (uint32_t i = 1; i < KEYS; i++) {
		insert(partner_of(i), partner_of(i) * partner_of(i));
		expected += i * i;
	}
	puts(join(bug) == expected ? "the sum is right" : "the sum is wrong");
	return 0;
}
