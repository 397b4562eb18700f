/* SPDX-License-Identifier: MIT */
/* Doubly linked lists whose empty state is all zeroes. */
#ifndef HEAP_LIST_H
#define HEAP_LIST_H

#include <stddef.h>

#include "abi/layout.h"

struct list {
	struct heap_link *first, *last;
};

#define list_item(link, type, member) ((type *)((char *)(link) - offsetof(type, member)))

static inline void list_insert(struct list *list, struct heap_link *link, struct heap_link *prev,
			       struct heap_link *next)
{
	link->prev = prev;
	link->next = next;
	*(prev ? &prev->next : &list->first) = link;
	*(next ? &next->prev : &list->last) = link;
}

static inline void list_prepend(struct list *list, struct heap_link *link)
{
	list_insert(list, link, NULL, list->first);
}

static inline void list_append(struct list *list, struct heap_link *link)
{
	list_insert(list, link, list->last, NULL);
}

static inline void list_remove(struct list *list, struct heap_link *link)
{
	*(link->prev ? &link->prev->next : &list->first) = link->next;
	*(link->next ? &link->next->prev : &list->last) = link->prev;
}

#endif
