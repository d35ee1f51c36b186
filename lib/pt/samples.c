#include "pt/samples.h"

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

static void add_context(struct pp_pt_output *output, struct pp_batch *batch)
{
	const size_t row = batch->rows - 1;
	const pp_id thread = pp_get_id(batch->col[PP_COL_THREAD], row);
	const struct pp_pt_context *context = pp_pt_context_of(
		&output->contexts, thread ? pp_thread(output->host->defs, thread).tid : -1,
		(uint32_t)pp_get_or(batch->col[PP_COL_CPU], row, PP_NO_CPU));

	if (output->itrace->add_callchain && !pp_get(batch->col[PP_COL_STACK], row))
		pp_pt_attach_stack(&output->contexts, context, output->itrace->add_callchain,
				   batch);
	if (output->itrace->add_branch_stack && !pp_has(batch->col[PP_COL_BRANCH_FROM], row))
		pp_pt_attach_branches(&output->contexts, context, output->itrace->add_branch_stack,
				      batch);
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
