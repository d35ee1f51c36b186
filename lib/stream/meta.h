/* A stream's header: text values by key. formats/stream.md lists the keys. All zero is empty. */
#pragma once

#include "base/alloc.h"

#define PP_META_ARCH "arch"
#define PP_META_CALL_GRAPH "call-graph"
#define PP_META_CMDLINE "cmdline"
#define PP_META_CPU "cpu"
#define PP_META_CPUID "cpuid"
#define PP_META_FIXED "fixed"
#define PP_META_FLOW "flow"
#define PP_META_HOSTNAME "hostname"
#define PP_META_KERNEL "kernel"
#define PP_META_NEEDS "needs"
#define PP_META_ORDER "order"
#define PP_META_RECORDER "recorder"
#define PP_META_REPEATS "repeats"
#define PP_META_SPANS "spans"
#define PP_META_TIME_CONV "time_conv"

/* In PP_META_CPU, what follows the name of a CPU that soft_pt emulates. A version may come next. */
#define PP_CPU_EMULATED " emulated by QEMU"

/* The value of PP_META_FLOW. */
#define PP_FLOW_CALL_GRAPH "call-graph"

/* Values of PP_META_ORDER. */
#define PP_ORDER_TIME "time"
#define PP_ORDER_BUFFER "buffer"
#define PP_ORDER_NONE "none"

enum {
	PP_META_MAX = 1024
};

struct pp_meta_entry {
	char *key, *value;
};

struct pp_meta {
	PP_VEC(struct pp_meta_entry) entries;
};

void pp_meta_free(struct pp_meta *meta);

/* Keys beyond the first PP_META_MAX are ignored. */
void pp_meta_set(struct pp_meta *meta, const char *key, const char *value);

/* The value, or "". */
const char *pp_meta_get(const struct pp_meta *meta, const char *key);

/*
 * Makes one header of several, whatever their order. A key that they disagree in becomes empty, and
 * so does PP_META_FIXED unless all have it.
 */
void pp_meta_combine(struct pp_meta *all, const struct pp_meta *meta, bool is_first);
