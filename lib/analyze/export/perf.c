#include "analyze/export/export.h"
#include "format/perfdata/encoder.h"

struct perf {
	struct pp_exporter exporter;
	const struct pp_export_context *context;
	struct pp_perf_encoder *encoder;
};

static int put(struct pp_exporter *exporter, const struct pp_item *item, struct pp_error *error)
{
	const struct perf *perf = (struct perf *)exporter;

	return pp_perf_encode(perf->encoder, perf->context->defs, item, perf->context->notes,
			      error);
}

static int finish(struct pp_exporter *exporter, struct pp_error *error)
{
	const struct perf *perf = (struct perf *)exporter;
	const struct pp_export_context *context = perf->context;
	const int written = pp_perf_encoder_finish(
		perf->encoder, context->out, context->options.pipe_form, context->notes, error);

	return written ? PP_MIN(written, 0) : pp_export_fail_empty(context, error);
}

static void destroy(struct pp_exporter *exporter)
{
	pp_perf_encoder_destroy(((struct perf *)exporter)->encoder);
	free(exporter);
}

struct pp_exporter *pp_export_perf(const struct pp_export_context *context, struct pp_error *error)
{
	const struct perf perf = { { put, finish, destroy },
				   context,
				   pp_perf_encoder_create(context->options.event, error) };

	return perf.encoder ? memcpy(pp_alloc(1, sizeof(perf)), &perf, sizeof(perf)) : NULL;
}
