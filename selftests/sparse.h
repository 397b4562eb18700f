/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What GCC has built in and sparse does not. */
