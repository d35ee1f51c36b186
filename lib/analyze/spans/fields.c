/* Fields of records with a duration. */
#include "stream/fields/field.h"

#include "base/parse.h"

static bool starts_with_any(struct pp_bytes text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (pp_starts_with((const char *)text.data, *prefixes))
			return true;
	return false;
}

/* The kernel keeps its locking code in sections of its own; elsewhere it goes by name. */
static bool is_locking_code(const struct pp_defs *defs, struct pp_location location)
{
	static const char *const tracing[] = {
		"bpf_prog_",        "bpf_trace_run",     "__bpf_trace_",        "perf_trace_",
		"__traceiter_",     "trace_contention_", "__pv_queued_spin_",   "queued_spin_lock",
		"queued_read_lock", "queued_write_lock", "native_queued_spin_", NULL,
	};
	static const char *const libraries[] = { "libc.so",   "libc-",  "libpthread", "ld-musl",
						 "libstdc++", "libc++", NULL };
	static const char *const functions[] = {
		"__lll_",
		"__futex",
		"futex_",
		"pthread_",
		"__pthread_",
		"___pthread_",
		"__gthread_",
		"std::mutex::",
		"std::lock_guard<",
		"std::unique_lock<",
		"std::scoped_lock<",
		"std::condition_variable::",
		"std::sys::",
		"std::sync::",
		NULL,
	};
	const struct pp_bytes name = pp_sym_name(defs, location);

	if (location.cpumode == PP_CPUMODE_KERNEL)
		return pp_symbol(defs, pp_real_frame(defs, location.frame).symbol).flags &
			       PP_SYMBOL_LOCKING ||
		       starts_with_any(name, tracing);
	return starts_with_any(pp_dso_name(defs, location), libraries) ||
	       starts_with_any(name, functions);
}

static struct pp_value caller(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	struct pp_stack stack = pp_stack(defs, (pp_id)id);

	while (stack.location && is_locking_code(defs, pp_location(defs, stack.location)))
		stack = pp_stack(defs, stack.caller);
	return stack.location ? pp_project_symoff(defs, stack.location, scratch)
			      : pp_text_value(pp_bytes_of(PP_UNKNOWN));
}

/* perf takes the first two callers for tracing glue, even where tail calls have left none. */
static struct pp_value perf_caller(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	return caller(defs, pp_stack(defs, pp_stack(defs, (pp_id)id).caller).caller, scratch);
}

static struct pp_value kwork_name(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	const struct pp_location location = pp_location(defs, (pp_id)id);
	const struct pp_symbol symbol = pp_symbol(defs, pp_real_frame(defs, location.frame).symbol);

	pp_buf_text(scratch, location.address ? "(w)" : "");
	if (symbol.name && !(symbol.flags & PP_SYMBOL_UNKNOWN))
		pp_buf_bytes(scratch, pp_blob(defs, symbol.name));
	else
		pp_buf_hex(scratch, location.address);
	return pp_text_value(pp_buf_view(scratch));
}

const struct pp_field pp_wait_fields[] = {
	{ "duration", "duration", NULL, "how long it took", NULL, "rec-spans" },
	{ "state", "state", NULL, "blocked or runnable", NULL, "rec-spans" },
	{ "caller", "stack", caller, "the first caller outside the locking code", NULL,
	  "symbolize" },
	{ "perf_caller", "stack", perf_caller, "the caller that perf lock contention shows", NULL,
	  "symbolize" },
	{ "lock_type", "lock_type", NULL, "the type of lock", NULL, "rec-spans" },
	{ "lock_addr", "addr", NULL, "the lock's address", NULL, "rec-spans" },
	{ "lock_name", "addr", pp_project_sym, "the variable that holds the lock", NULL,
	  "symbolize" },
	{ "kwork_class", "kwork_class", NULL, "irq, softirq or workqueue", NULL, "rec-spans" },
	{ "kwork_name", "kwork", kwork_name, "the handler or function", NULL, "rec-spans",
	  PP_LOCATION },
	{ 0 },
};
