/*
 * Which threads existed, what each process had mapped and what ran on each CPU, over time.
 *
 * The replay of kernel records keeps only the present. Decoders and unwinders, which look back,
 * feed it the stream's history table and keep the past as well. Changes arrive in time order.
 */
#pragma once

#include "stream/history/range.h"
#include "stream/import.h"

/* The pid under which the kernel's mappings are kept. */
#define PP_KERNEL_PID (-1)
#define PP_NOW UINT64_MAX
#define PP_NO_CPU UINT32_MAX

/* A thread runs on in the kernel, and can be sampled, for a while after its exit is announced. */
#define PP_LINGER_NS UINT64_C(2000000000)

enum pp_change_type {
	PP_CHANGE_UNKNOWN,
	PP_CHANGE_MAP,
	PP_CHANGE_UNMAP,
	PP_CHANGE_COMM,
	PP_CHANGE_EXEC,
	PP_CHANGE_FORK,  /* a new thread, or a new process with a copy of the parent's mappings */
	PP_CHANGE_FOUND, /* one that was there before the recording: its mappings follow */
	PP_CHANGE_EXIT,
	PP_CHANGE_SWITCH_IN,
	PP_CHANGE_SWITCH_OUT,
	PP_CHANGE_PREEMPT, /* switched out while still runnable */
	PP_CHANGE_TRACE_START,
	PP_CHANGE_TRACE_LOST,
	PP_CHANGE_TEXT_POKE,
	PP_CHANGE_TRACE_COUNTER, /* an event that writes into the trace got a hardware counter */
};

/* One row of the history table. */
struct pp_change {
	enum pp_change_type type;
	uint64_t time;
	uint32_t cpu;
	pp_id thread;
	pp_id other;     /* the parent in a fork; the other thread in a switch, if known */
	pp_id mapping;   /* MAP, UNMAP */
	pp_id address;   /* TEXT_POKE: a location */
	pp_id event;     /* TRACE_COUNTER */
	uint64_t offset; /* TRACE_LOST: where in the trace buffer; TRACE_COUNTER: which */
	struct pp_bytes old_bytes, new_bytes; /* TEXT_POKE */
};

/* As in the column `change`. */
const char *pp_change_name(enum pp_change_type type);

void pp_change_append(struct pp_batch *batch, struct pp_defs *defs, const struct pp_change *change);
struct pp_change pp_change_at(const struct pp_batch *batch, const struct pp_defs *defs, size_t row);

struct pp_history;

/* Borrows `defs`. */
struct pp_history *pp_history_create(struct pp_defs *defs, bool keep_past);
void pp_history_destroy(struct pp_history *history);

void pp_history_apply(struct pp_history *history, const struct pp_change *change);

/* Drops what no question about `time` or later needs. Its time grows with all that is held. */
void pp_history_forget(struct pp_history *history, uint64_t time);

/* The same where only the living ask: a wait may be old, but ends before its thread. */
void pp_history_forget_for_spans(struct pp_history *history, uint64_t time);

/* Whether enough has been added since the last forgetting to pay for another. */
bool pp_history_has_grown(const struct pp_history *history);

/* Whether most definitions are of processes now forgotten. Takes time in proportion to them all. */
bool pp_history_defs_are_stale(const struct pp_history *history);

/* At a reset: moves every id to the new definitions. Ask nothing more until they are current. */
void pp_history_carry(struct pp_history *history, struct pp_importer *carry);

/* The thread, under the name it had then. One that was never announced is made up, nameless. */
pp_id pp_history_thread(struct pp_history *history, int32_t pid, int32_t tid, uint64_t time);

/* When the latest process with a pid was forked or last called exec, or 0 if that was not seen. */
uint64_t pp_history_began(struct pp_history *history, int32_t pid);

/* The thread that was on a CPU, or 0. */
pp_id pp_history_running(struct pp_history *history, uint32_t cpu, uint64_t time);

/*
 * The mapping at an address, or 0. A trace's clock is coarser than that of the mappings, so if
 * there was none at `time`, the next one to be made there serves.
 */
pp_id pp_history_mapping(struct pp_history *history, int32_t pid, uint64_t address, uint64_t time);

/* The same, and narrows `same` to addresses that would all give this answer. */
pp_id pp_history_mapping_around(struct pp_history *history, int32_t pid, uint64_t address,
				uint64_t time, struct pp_range *same);

/*
 * A stretch around `time` in which the thread kept its name, its process and the kernel their
 * mappings, and the CPU its thread. There may be no thread, and no CPU.
 */
struct pp_range pp_history_stable_range(struct pp_history *history, pp_id thread, uint32_t cpu,
					uint64_t time);

/* A number that is the same for two moments only if the process had the same mappings at both. */
uint64_t pp_history_layout(struct pp_history *history, int32_t pid, uint64_t time);

/* The location of an address. The cpumode decides whose mappings apply; for data, either may. */
pp_id pp_history_locate(struct pp_history *history, int32_t pid, uint64_t time,
			struct pp_location location);
