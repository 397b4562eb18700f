/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From later versions, system headers expect syntax that sparse lacks. */
#undef __GNUC__
#define __GNUC__ 8

/* What GCC has built in and sparse does not. */
#define __VA_OPT__(...) __VA_ARGS__
#define __builtin___clear_cache(start, end) ((void)0)
#define __builtin_thread_pointer() ((void *)0)

/* And what clang has for BPF. */
#define __builtin_preserve_access_index(expression) (expression)
#define __builtin_preserve_field_info(field, kind) 0
#define __builtin_preserve_type_info(type, kind) 0
#define __builtin_btf_type_id(type, kind) 0
