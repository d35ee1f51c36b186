/* Waits for kernel locks and for futexes. */
#include "analyze/spans/rules.h"

#include <errno.h>

/* Every CPU's idle thread is number 0. */
static struct pp_span_key lock_key(const struct pp_occurrence *at)
{
	return pp_span_key(PP_FAMILY_LOCK, at->thread.tid ? (uint32_t)at->thread.tid : ~at->cpu,
			   pp_occurrence_field(at, "trace.lock_addr"));
}

/* A mutex announces its contention twice if it spins and then sleeps. */
static void on_contention_begin(struct pp_pairer *pairer, const struct pp_occurrence *at,
				int unused)
{
	(void)unused;
	if (!pp_pending_top(&pairer->pending, lock_key(at)))
		pp_pairer_begin(pairer, lock_key(at), at)->detail =
			pp_occurrence_field(at, "trace.flags");
}

static void on_contention_end(struct pp_pairer *pairer, const struct pp_occurrence *at, int unused)
{
	const struct pp_span_key key = lock_key(at);
	const struct pp_open_span *span = pp_pairer_match(pairer, key);

	(void)unused;
	if (!span)
		return;
	pp_span_set_lock(pp_pairer_load(pairer, span, false), pairer->defs, span->detail,
			 pp_pairer_kernel_location(pairer, key.what, PP_ROLE_DATA));
	pp_pairer_emit(pairer, PP_EVENT_LOCK, span->start, at->time);
	pp_pending_pop(&pairer->pending, key);
}

static struct pp_span_key futex_key(const struct pp_occurrence *at)
{
	return pp_span_key(PP_FAMILY_FUTEX, (uint32_t)at->thread.tid, 0);
}

static void on_futex_enter(struct pp_pairer *pairer, const struct pp_occurrence *at, int unused)
{
	(void)unused;
	if (pp_futex_waits(pp_occurrence_field(at, "trace.op")))
		pp_pairer_begin(pairer, futex_key(at), at)->detail =
			pp_occurrence_field(at, "trace.uaddr");
}

/* Calls that only wake others return too, so an end without a beginning is normal. */
static void on_futex_exit(struct pp_pairer *pairer, const struct pp_occurrence *at, int unused)
{
	const struct pp_open_span *span = pp_pending_top(&pairer->pending, futex_key(at));

	(void)unused;
	if (span && (int64_t)pp_occurrence_field(at, "trace.ret") != -EAGAIN) {
		const struct pp_location address = { .address = span->detail,
						     .cpumode = PP_CPUMODE_USER,
						     .role = PP_ROLE_DATA };
		const uint64_t operation = pp_occurrence_field(
			&(struct pp_occurrence){ pp_pairer_load(pairer, span, true) }, "trace.op");

		pp_span_set_futex(
			pp_pairer_load(pairer, span, false), pairer->defs, operation,
			pp_history_locate(pairer->history, at->thread.pid, span->start, address));
		pp_pairer_keep_user_part(pairer);
		pp_pairer_emit(pairer, PP_EVENT_FUTEX, span->start, at->time);
	}
	pp_pending_pop(&pairer->pending, futex_key(at));
}

const struct pp_span_rule pp_lock_rules[] = {
	{ "lock:contention_begin", on_contention_begin },
	{ "lock:contention_end", on_contention_end },
	{ "syscalls:sys_enter_futex", on_futex_enter },
	{ "syscalls:sys_exit_futex", on_futex_exit },
	{ 0 },
};
