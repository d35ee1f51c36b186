#include "trace/pt/samples.h"

static void destroy_batch(struct pp_batch *batch)
{
	pp_batch_deinit(batch);
	free(batch);
}

static struct pp_batch *create_batch(void)
{
	struct pp_batch *batch = pp_alloc(1, sizeof(*batch));

	pp_batch_init(batch, PP_TABLE_RECORDS);
	return batch;
}

void pp_pt_samples_free(struct pp_pt_samples *samples)
{
	for (size_t i = samples->batch; i < samples->batches.count; i++)
		destroy_batch(samples->batches.items[i]);
	PP_VEC_FREE(&samples->batches);
	if (samples->out)
		destroy_batch(samples->out);
}

void pp_pt_samples_carry(struct pp_pt_samples *samples, struct pp_importer *carry)
{
	for (size_t i = samples->batch; i < samples->batches.count; i++)
		pp_import_batch(carry, samples->batches.items[i]);
}

void pp_pt_samples_hold(struct pp_pt_samples *samples, struct pp_batch *batch)
{
	for (size_t row = 0; row < batch->rows; row++)
		while (samples->batch == samples->batches.count ||
		       !pp_batch_copy_row(samples->batches.items[samples->batches.count - 1], batch,
					  row))
			PP_VEC_PUSH(&samples->batches, create_batch());
	pp_batch_clear(batch);
}

uint64_t pp_pt_samples_next_time(const struct pp_pt_samples *samples)
{
	if (samples->batch == samples->batches.count)
		return UINT64_MAX;

	const uint64_t time =
		pp_get(samples->batches.items[samples->batch]->col[PP_COL_TIME], samples->row);

	return PP_MIN(time, UINT64_MAX - 1);
}

static bool is_kernel(const struct pp_defs *defs, pp_id location)
{
	return pp_location(defs, location).address >> 63;
}

/* How many frames there were before the interrupt that took a sample at `ip`. */
static size_t frames_before(const struct pp_defs *defs, const struct pp_shadow *shadow, uint64_t ip)
{
	for (size_t i = shadow->frames.count; i-- > 0;) {
		const struct pp_shadow_frame *frame = &shadow->frames.items[i];
		const struct pp_location at = pp_location(defs, frame->site);

		if (frame->type == PP_FRAME_INTERRUPTED && at.role == PP_ROLE_CODE &&
		    (!frame->entry || is_kernel(defs, frame->entry)) &&
		    (frame->resumes_at == ip || !((ip | frame->resumes_at) >> 63)))
			return i;
		if (!(frame->resumes_at >> 63) && !pp_frame_is_jump(frame))
			return ip >> 63 ? shadow->frames.count : i + 1;
	}
	return shadow->frames.count;
}

/* How many of the last branches are that interrupt and its handler's. */
static uint64_t late_branches(const struct pp_pt_output *output,
			      const struct pp_thread_context *context, uint64_t ip)
{
	const struct pp_defs *defs = output->host->defs;
	const uint64_t slack = output->contexts.ring_size - output->itrace->add_branch_stack;

	for (uint64_t count = 0; count < PP_MIN(context->branch_count, slack); count++) {
		const uint64_t at =
			(context->branch_count - 1 - count) & (output->contexts.ring_size - 1);
		const uint64_t from = pp_location(defs, context->branches[at].from).address,
			       to = pp_location(defs, context->branches[at].to).address;

		if (to && !(to >> 63))
			return ip >> 63 ? 0 : count;
		if (from == ip)
			return count + 1;
	}
	return 0;
}

/* A sample's time is that of the kernel's handler, which the trace has then followed too. */
static void add_context(struct pp_pt_output *output, struct pp_batch *batch)
{
	const struct pp_defs *defs = output->host->defs;
	const size_t row = batch->rows - 1;
	const pp_id thread = pp_get_id(batch->col[PP_COL_THREAD], row);
	const uint64_t ip = pp_location(defs, pp_get_id(batch->col[PP_COL_IP], row)).address;
	struct pp_thread_context then =
		*pp_thread_context_of(&output->contexts, thread ? pp_thread(defs, thread).tid : -1,
				      (uint32_t)pp_get_or(batch->col[PP_COL_CPU], row, PP_NO_CPU));

	if (output->itrace->add_callchain && !pp_get(batch->col[PP_COL_STACK], row)) {
		then.shadow.frames.count = frames_before(defs, &then.shadow, ip);
		pp_attach_stack(&output->contexts, &then, output->itrace->add_callchain, batch);
	}
	if (output->itrace->add_branch_stack && !pp_has(batch->col[PP_COL_BRANCH_FROM], row)) {
		then.branch_count -= late_branches(output, &then, ip);
		pp_attach_branches(&output->contexts, &then, output->itrace->add_branch_stack,
				   batch);
	}
}

void pp_pt_samples_release(struct pp_pt_samples *samples, struct pp_pt_output *output,
			   uint64_t time)
{
	const struct pp_trace_host *host = output->host;

	pp_pt_records_flush(&output->records);
	if (!samples->out)
		samples->out = create_batch();
	while (samples->batch < samples->batches.count &&
	       pp_pt_samples_next_time(samples) <= time) {
		struct pp_batch *held = samples->batches.items[samples->batch];

		while (!pp_batch_copy_row(samples->out, held, samples->row))
			host->send(host->context, samples->out);
		add_context(output, samples->out);
		if (++samples->row == held->rows) {
			destroy_batch(held);
			samples->batch++;
			samples->row = 0;
		}
	}
	host->send(host->context, samples->out);
}
