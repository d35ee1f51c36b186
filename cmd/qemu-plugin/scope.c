/*
 * Traces only a part of the run: see struct pp_soft_scope.
 *
 * A call for each block costs much even if it does nothing. So while no thread is in the scope,
 * only blocks at which it may begin are watched, and the rest are left bare. A thread that enters
 * has QEMU drop its translations. That is dear too, so blocks are left bare again only after the
 * idle calls have cost about as much.
 */
#include "plugin.h"

#include "internals.h"

#include "base/search.h"

enum {
	SPARSE = -1,
	IDLE_CALLS_PER_BLOCK = 4096,
};

/* How many threads must see every block; or SPARSE, while none does and blocks are left bare. */
static atomic_int watchers;
static atomic_bool any_bare;

static _Thread_local struct {
	const uint64_t *sp;
	uint64_t entry_sp; /* of the outermost call of a chosen function, or 0 */
	uint64_t idle_calls;
	bool toggled; /* a start or a stop has reversed the state that it began in */
	bool tracing, watching;
} self __attribute__((tls_model("initial-exec")));

void pp_qemu_scope_start(void)
{
	struct pp_soft_scope *scope = &pp_qemu.channel->scope;

	if (scope->inside && !pp_qemu_tells_sp())
		scope->unsupported = true;
	watchers = pp_qemu_flushes() ? SPARSE : 1;
}

void pp_qemu_scope_in_child(void)
{
	if (watchers != SPARSE)
		watchers = self.watching + !pp_qemu_flushes();
}

void pp_qemu_scope_on_flush(void)
{
	any_bare = false;
}

static bool is_entry(const struct pp_qemu_origin *origin, uint64_t offset)
{
	const struct pp_soft_entry *entries = pp_qemu.channel->entries + origin->entries.first;
	const size_t rank = PP_RANK(entries, origin->entries.count, offset, offset);

	return rank && entries[rank - 1].offset == offset;
}

unsigned int pp_qemu_marks_at(const struct pp_qemu_origin *origin, uint64_t address)
{
	const struct pp_soft_scope *scope = &pp_qemu.channel->scope;
	const uint64_t offset = address - origin->range.start + origin->range.pgoff;
	unsigned int marks = is_entry(origin, offset) ? PP_SOFT_ENTRY : 0;

	for (size_t i = 0; i < scope->clause_count; i++) {
		const struct pp_soft_clause *clause = &scope->clauses[i];

		if (offset - clause->start < clause->size && !strcmp(clause->path, origin->path))
			marks |= clause->mark;
	}
	return marks;
}

/* Whether it takes a marked block to come into the scope. */
static inline bool needs_mark(const struct pp_soft_scope *scope)
{
	return scope->inside || scope->marks & PP_SOFT_FILTER;
}

static inline bool may_begin_anywhere(const struct pp_soft_scope *scope)
{
	return !needs_mark(scope) && !atomic_load_explicit(&scope->waiting, memory_order_relaxed);
}

bool pp_qemu_leaves_bare(unsigned int marks, bool may_loop)
{
	const struct pp_soft_scope *scope = &pp_qemu.channel->scope;

	/* If the end of the delay begins the scope, each loop must look for it. */
	if (marks || watchers != SPARSE || (may_loop && scope->delayed && !needs_mark(scope)))
		return false;
	if (may_begin_anywhere(scope) && !(scope->marks & PP_SOFT_START))
		return false;
	any_bare = true;
	return watchers ==
	       SPARSE; /* if a thread has entered meanwhile, it may have missed the flag */
}

static bool has_bare_blocks(void)
{
	return any_bare;
}

static bool is_sparse(void)
{
	return watchers == SPARSE;
}

PP_COLD static void set_watching(unsigned int vcpu, bool watching)
{
	self.watching = watching;
	self.idle_calls = 0;
	if (!watching) {
		watchers--;
		return;
	}
	for (int old = watchers;
	     !atomic_compare_exchange_weak(&watchers, &old, old == SPARSE ? 1 : old + 1);)
		continue;
	if (any_bare)
		pp_qemu_flush_if(vcpu, has_bare_blocks);
}

PP_COLD static void go_sparse(unsigned int vcpu)
{
	int none = 0;

	self.idle_calls = 0;
	if (atomic_compare_exchange_strong(&watchers, &none, SPARSE))
		pp_qemu_flush_if(vcpu, is_sparse);
}

static inline void count_idle_call(unsigned int vcpu)
{
	if (PP_UNLIKELY(++self.idle_calls % IDLE_CALLS_PER_BLOCK == 0) &&
	    self.idle_calls / IDLE_CALLS_PER_BLOCK > pp_qemu_block_count())
		go_sparse(vcpu);
}

/* However a call ends, by a return, a longjmp or an exception, the stack is then above it. */
static inline bool has_left_call(void)
{
	return self.entry_sp && *self.sp - self.entry_sp - 1 < PP_SOFT_STACK_REACH;
}

static void follow_calls(unsigned int vcpu, unsigned int marks)
{
	if (has_left_call())
		self.entry_sp = 0;
	if (marks & PP_SOFT_ENTRY && !self.entry_sp && pp_qemu_tells_sp()) {
		self.sp = self.sp ? self.sp : pp_qemu_sp(vcpu);
		self.entry_sp = *self.sp;
	}
}

/* Returns whether the block is traced. */
static bool update(unsigned int vcpu, unsigned int marks, uint32_t word)
{
	const struct pp_soft_scope *scope = &pp_qemu.channel->scope;
	const bool begins_stopped = scope->marks & PP_SOFT_START;

	follow_calls(vcpu, marks);
	if (marks & (PP_SOFT_START | PP_SOFT_STOP))
		self.toggled = begins_stopped == !(marks & PP_SOFT_STOP);

	const bool tracing = self.toggled == begins_stopped && (self.entry_sp || !scope->inside) &&
			     !(scope->marks & ~marks & PP_SOFT_FILTER) &&
			     !atomic_load_explicit(&scope->waiting, memory_order_relaxed);
	const bool watching = tracing || self.entry_sp;

	if (PP_UNLIKELY(watching != self.watching))
		set_watching(vcpu, watching);
	if (PP_UNLIKELY(tracing != self.tracing)) {
		self.tracing = tracing;
		if (tracing)
			pp_qemu_resume();
		else
			pp_qemu_leave(word);
	}
	if (!watching)
		count_idle_call(vcpu);
	return tracing;
}

__attribute__((noinline)) static void on_any_block(unsigned int vcpu, void *data)
{
	const unsigned int marks = (unsigned int)((uintptr_t)data >> PP_QEMU_MARKS_SHIFT);

	if (!update(vcpu, marks, (uint32_t)(uintptr_t)data))
		return;
	if (marks & PP_QEMU_LONE_REPEAT)
		pp_qemu_on_lone_repeat(vcpu, data);
	else
		pp_qemu_on_block(vcpu, data);
}

/* Most blocks have no marks, and leave a thread in or out of the scope as it was. */
void pp_qemu_on_scoped_block(unsigned int vcpu, void *data)
{
	const struct pp_soft_scope *scope = &pp_qemu.channel->scope;
	const bool plain = !((uintptr_t)data >> PP_QEMU_MARKS_SHIFT);

	if (plain && self.tracing && !(scope->marks & PP_SOFT_FILTER) && !has_left_call())
		pp_qemu_on_block(vcpu, data);
	else if (plain && !self.watching && !may_begin_anywhere(scope))
		count_idle_call(vcpu);
	else
		on_any_block(vcpu, data);
}
