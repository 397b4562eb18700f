/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What GCC has built in and sparse does not. */
#define __builtin_thread_pointer() ((void *)0)

/* And what clang has for BPF. */
#define __builtin_preserve_access_index(expression) (expression)
#define __builtin_preserve_field_info(field, kind) 0
#define __builtin_preserve_type_info(type, kind) 0
#define __builtin_btf_type_id(type, kind) 0
