/* Fields of records with a duration. */
#include "stream/fields/field.h"

#include "analyze/spans/span.h"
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
		"<std::sys::",
		"<std::sync::",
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

/* The other columns of stacks are shown as the row's own is. */
static struct pp_value frames(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	return pp_field_named("stack").project(defs, id, scratch);
}

/* As in /proc/PID/wchan. */
static struct pp_value wait_channel(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	struct pp_stack stack = pp_stack(defs, (pp_id)id);

	while (stack.caller && is_locking_code(defs, pp_location(defs, stack.location)))
		stack = pp_stack(defs, stack.caller);
	return pp_project_sym(defs, stack.location, scratch);
}

/* A waker that has no user stack is known by the kernel's function that called the scheduler. */
static struct pp_value waker_caller(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	static const char *const waking[] = { "try_to_wake_up",   "wake_up",
					      "__wake_up",        "default_wake_",
					      "autoremove_wake_", "woken_wake_",
					      "ep_autoremove_",   "ep_poll_callback",
					      "pollwake",         NULL };
	struct pp_stack stack = pp_stack(defs, (pp_id)id);
	pp_id user = (pp_id)id;

	while (user && pp_location(defs, pp_stack(defs, user).location).cpumode != PP_CPUMODE_USER)
		user = pp_stack(defs, user).caller;
	for (pp_id at = user; at; at = pp_stack(defs, at).caller) {
		const struct pp_location location = pp_location(defs, pp_stack(defs, at).location);

		if (!is_locking_code(defs, location) && location.role != PP_ROLE_TRUNCATED)
			return pp_project_symoff(defs, pp_stack(defs, at).location, scratch);
	}
	while (stack.caller &&
	       starts_with_any(pp_sym_name(defs, pp_location(defs, stack.location)), waking))
		stack = pp_stack(defs, stack.caller);
	return pp_project_symoff(defs, stack.location, scratch);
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

#define OF_SPANS .events = PP_EVENT_OFFCPU "," PP_EVENT_SYSCALL
#define OF_WAITS .events = PP_EVENT_OFFCPU
#define OF_CALLS .events = PP_EVENT_SYSCALL

const struct pp_field pp_wait_fields[] = {
	{ "duration", "duration", NULL, "how long it took", NULL, "rec-spans", OF_SPANS },
	{ "open", "open", NULL, "the ends that lie outside the recording", OF_SPANS },
	{ "state", "state", NULL, "running, runnable or blocked", NULL, "rec-spans", OF_WAITS },
	{ "wait_kind", "wait_kind", NULL, "what it waited for", OF_WAITS },
	{ "idle", "idle", NULL, "1 if it waited for work", OF_WAITS },
	{ "kernel_stack", "kernel_stack", frames, "the kernel's frames, innermost first",
	  .kind = PP_STACK, OF_WAITS },
	{ "wchan", "kernel_stack", wait_channel, "the kernel's function that waited", NULL,
	  "symbolize", PP_STACK, OF_WAITS },
	{ "waker_comm", "waker_comm", NULL, "the name of the thread that woke it", OF_WAITS },
	{ "waker_tid", "waker_tid", NULL, "its thread id", OF_WAITS },
	{ "waker_pid", "waker_pid", NULL, "its process id", OF_WAITS },
	{ "waker_stack", "waker_stack", frames, "its frames, innermost first", .kind = PP_STACK,
	  OF_WAITS },
	{ "waker_caller", "waker_stack", waker_caller, "its first caller outside the locking code",
	  NULL, "symbolize", PP_STACK, OF_WAITS },
	{ "syscall", "syscall", NULL, "the system call's name", OF_CALLS },
	{ "arguments", "arguments", NULL, "its arguments", OF_CALLS },
	{ "fd", "fd", NULL, "its descriptor", OF_CALLS },
	{ "file", "file", NULL, "its file or socket", OF_CALLS },
	{ "result", "result", NULL, "what it returned", OF_CALLS },
	{ "errno", "errno", NULL, "the name of its error", OF_CALLS },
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
	{ "ppid", "ppid", NULL, "the id of the parent process", .of_process = true },
	{ "cmdline", "cmdline", NULL, "the process's command line", .of_process = true },
	{ 0 },
};
