/* What is read from the names of the kernel's frames, on kernels that the tests do not run under.
 */
#include "../support/unit.h"

#include "record/activity/kernel_stacks.h"

struct reading {
	struct pp_kernel_stack stack;
	size_t depth;
};

/* `functions` has the innermost first, with spaces between. */
static struct reading read_stack(const char *functions)
{
	struct pp_defs defs;
	struct pp_buf frames = { 0 };
	char *copy = pp_strdup(functions), *rest = copy;
	uint64_t start = 0x1000;

	pp_defs_init(&defs);

	struct pp_kernel_stacks stacks = { &defs, pp_history_create(&defs, false) };

	for (const char *name; (name = strsep(&rest, " ")); start += 0x100) {
		PP_VEC_PUSH(&stacks.symbols.symbols,
			    (struct pp_table_symbol){ start, 0x100, .name = name });
		pp_buf_add(&frames, &(uint64_t){ start + 9 }, sizeof(start));
	}
	pp_symbol_table_finish(&stacks.symbols);

	struct reading reading = { pp_kernel_stacks_resolve(&stacks, pp_buf_view(&frames)) };

	for (pp_id id = reading.stack.stack; id; id = pp_stack(&defs, id).caller)
		reading.depth++;
	pp_history_destroy(stacks.history);
	pp_kernel_stacks_deinit(&stacks);
	pp_defs_deinit(&defs);
	pp_buf_free(&frames);
	free(copy);
	return reading;
}

static bool is_interrupt_of_depth(const char *functions, size_t depth)
{
	const struct reading reading = read_stack(functions);

	return reading.stack.traits & PP_TRAIT_INTERRUPT && reading.depth == depth;
}

static void with_fred_system_calls_enter_where_interrupts_do(void)
{
	CHECK(!(read_stack("try_to_wake_up pipe_write do_syscall_64 asm_fred_entrypoint_user")
			.stack.traits &
		PP_TRAIT_INTERRUPT));
	CHECK(is_interrupt_of_depth(
		"hrtimer_wakeup fred_sysvec_apic_timer_interrupt fred_extint asm_fred_entrypoint_kernel pipe_read",
		3));
	CHECK(is_interrupt_of_depth(
		"tcp_v4_rcv __irq_exit_rcu common_interrupt asm_fred_entrypoint_user", 3));
}

static void an_interrupt_keeps_its_entry_and_loses_what_it_interrupted(void)
{
	CHECK(is_interrupt_of_depth(
		"tcp_v4_rcv irq_exit_rcu sysvec_call_function asm_sysvec_call_function pipe_read",
		4));
	CHECK(is_interrupt_of_depth(
		"hrtimer_wakeup el1_interrupt el1h_64_irq_handler el1h_64_irq pipe_read", 2));
}

static void io_uring_waits_for_work(void)
{
	CHECK(read_stack("schedule_timeout io_wq_worker ret_from_fork").stack.traits ==
	      PP_TRAIT_KERNEL_THREAD);
	CHECK(read_stack("schedule __do_sys_io_uring_enter").stack.traits == PP_TRAIT_AWAITS_WORK);
	CHECK(!read_stack("io_schedule ext4_file_read_iter __do_sys_io_uring_enter").stack.traits);
}

int main(void)
{
	RUN(with_fred_system_calls_enter_where_interrupts_do);
	RUN(an_interrupt_keeps_its_entry_and_loses_what_it_interrupted);
	RUN(io_uring_waits_for_work);
	return 0;
}
