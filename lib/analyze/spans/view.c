#include "analyze/spans/view.h"

#include "analyze/spans/span.h"

/* A thread of the kernel's has those frames as its own stack already. */
static pp_id with_kernel_frames(struct pp_wait_view *view, struct pp_defs *defs,
				const struct pp_batch *batch, size_t row, pp_id kernel)
{
	const struct pp_stack user = { pp_get_id(batch->col[PP_COL_STACK], row),
				       pp_get_id(batch->col[PP_COL_IP], row) };

	if (pp_location(defs, user.location).cpumode != PP_CPUMODE_USER)
		return user.location ? 0 : kernel;

	uint64_t *joined =
		pp_map_at(&view->joined, (uint64_t)user.caller << 32 | user.location, kernel);

	if (!*joined)
		*joined = pp_stack_join(defs, pp_add_stack(defs, user), kernel);
	return (pp_id)*joined;
}

static void replace_stacks(struct pp_wait_view *view, struct pp_defs *defs, struct pp_batch *batch)
{
	const bool of_waker = view->stack == PP_WAIT_STACK_WAKER;
	const struct pp_column *column =
		pp_span_column(batch, of_waker ? PP_SPAN_WAKER_STACK : PP_SPAN_KERNEL_STACK);

	for (size_t row = 0; column && row < batch->rows; row++) {
		pp_id stack = pp_get_id(column, row);

		if (stack && !of_waker)
			stack = with_kernel_frames(view, defs, batch, row, stack);
		if (!stack)
			continue;
		pp_set(pp_batch_col(batch, PP_COL_IP), row, pp_stack(defs, stack).location);
		pp_set(pp_batch_col(batch, PP_COL_STACK), row, pp_stack(defs, stack).caller);
	}
}

static void drop_idle(struct pp_batch *batch)
{
	const struct pp_column *idle = pp_span_column(batch, PP_SPAN_IDLE);
	uint32_t *kept = pp_alloc(batch->rows, sizeof(*kept));
	size_t count = 0;

	for (uint32_t row = 0; row < batch->rows; row++)
		if (!pp_get(idle, row))
			kept[count++] = row;
	if (count < batch->rows)
		pp_batch_keep(batch, kept, count);
	free(kept);
}

void pp_wait_view_apply(struct pp_wait_view *view, struct pp_defs *defs, struct pp_batch *batch)
{
	if (view->stack != PP_WAIT_STACK_USER)
		replace_stacks(view, defs, batch);
	if (view->no_idle)
		drop_idle(batch);
}

void pp_wait_view_forget(struct pp_wait_view *view)
{
	pp_map_free(&view->joined);
}
