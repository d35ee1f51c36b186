/*
 * A row of a compact unwinding table: how to leave the code from one file offset up to the next
 * row's. It tells of the stack pointer, the frame pointer and one more register, the *second*:
 * rbx on x86-64, by which the dynamic linker finds its frames, and the link register on arm64.
 * BPF programs include this too. Define __u32 and its like first.
 */
#pragma once

/* The numbers are stored in the cache, whose version must change with them. */
enum pp_unwind_kind {
	PP_ROW_GAP,         /* no table covers it */
	PP_ROW_INTRICATE,   /* the table says more than a row can hold */
	PP_ROW_OUTERMOST,   /* it has no caller */
	PP_ROW_FROM_SP,     /* the CFA is the stack pointer plus the distance */
	PP_ROW_FROM_FP,     /* or the frame pointer */
	PP_ROW_FROM_SECOND, /* or the second register */
	PP_ROW_PLT,         /* an x86-64 stub, which has pushed a word from byte `distance` of 16 */
	PP_ROW_SIGNAL,      /* a signal's trampoline, with a ucontext on the stack */
	PP_ROW_GUESS,       /* follow the frame pointer */
	PP_ROW_PLANTED,     /* outermost, and reached by no call, as makecontext leaves it */
	PP_ROW_KINDS,
};

enum {
	PP_ROW_KIND_BITS = 4,
	PP_ROW_DISTANCE_MAX = (1 << (31 - PP_ROW_KIND_BITS)) - 1,
};

struct pp_unwind_row {
	__u32 start;
	__u32 cfa;        /* the distance, above the kind */
	__s16 fp, second; /* where they are saved, in words from the CFA; 0 if they are not */
};

static inline enum pp_unwind_kind pp_unwind_row_kind(const struct pp_unwind_row *row)
{
	return (enum pp_unwind_kind)(row->cfa & ((1 << PP_ROW_KIND_BITS) - 1));
}

static inline __u32 pp_unwind_row_distance(const struct pp_unwind_row *row)
{
	return row->cfa >> PP_ROW_KIND_BITS;
}
