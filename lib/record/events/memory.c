/* --mem: the events with which this machine samples loads and stores. */
#include "record/events/sampling.h"

#include "base/parse.h"
#include "record/events/pmu.h"
#include "record/events/syntax.h"

#include <inttypes.h>

enum {
	IBS_LATENCY_LEAST = 128,
	IBS_LATENCY_MOST = 2048,
};

static void name_memory_events(struct pp_buf *out, const char *pmu, uint64_t operations,
			       uint64_t latency)
{
	const bool loads = operations & PERF_MEM_OP_LOAD, stores = operations & PERF_MEM_OP_STORE;

	if (pp_pmu_is_offline(pmu))
		return;
	if (pp_starts_with(pmu, "arm_spe"))
		pp_buf_printf(
			out,
			",%s/ts_enable=1,pa_enable=1,load_filter=%d,store_filter=%d,min_latency=%" PRIu64
			"/",
			pmu, loads, stores, latency);
	if (!strcmp(pmu, "ibs_op") && loads && latency >= IBS_LATENCY_LEAST &&
	    pp_pmu_has(pmu, "format", "ldlat"))
		pp_buf_printf(out, ",ibs_op/ldlat=%" PRIu64 "/",
			      PP_MIN(latency, (uint64_t)IBS_LATENCY_MOST));
	else if (!strcmp(pmu, "ibs_op"))
		pp_buf_text(out, ",ibs_op//");
	if (loads && pp_pmu_has(pmu, "events", "mem-loads")) {
		const bool needs_leader = pp_pmu_has(pmu, "events", "mem-loads-aux");

		pp_buf_byte(out, ',');
		if (needs_leader)
			pp_buf_printf(out, "{%s/mem-loads-aux/,", pmu);
		pp_buf_printf(out, "%s/mem-loads", pmu);
		if (pp_pmu_has(pmu, "format", "ldlat"))
			pp_buf_printf(out, ",ldlat=%" PRIu64, latency ? latency : 30);
		pp_buf_text(out, needs_leader ? "/}:P" : "/P");
	}
	if (stores && pp_pmu_has(pmu, "events", "mem-stores"))
		pp_buf_printf(out, ",%s/mem-stores/P", pmu);
}

int pp_add_memory_events(struct pp_requests *requests, uint64_t operations, uint64_t latency,
			 struct pp_error *error)
{
	const size_t first = requests->list.count;
	struct pp_names pmus = pp_pmu_list("*");
	struct pp_buf text = { 0 };

	for (size_t i = 0; i < pmus.list.count; i++)
		name_memory_events(&text, pmus.list.items[i], operations, latency);

	const int result =
		text.size
			? pp_parse_events(requests, pp_buf_c_string(&text) + 1, error)
			: pp_fail(error,
				  "this machine cannot sample memory accesses: that needs Intel PEBS, AMD IBS or Arm SPE; -e page-faults -d shows first touches");

	for (size_t i = first; i < requests->list.count; i++) {
		struct pp_request *request = requests->list.items[i];

		request->physical_by_default = request->trace != NULL;
		/* IBS samples every kind of operation, and knows few thresholds or none. */
		if (!strcmp(request->pmu, "ibs_op")) {
			request->memory_ops = operations;
			request->least_latency = latency;
		}
	}
	pp_buf_free(&text);
	pp_names_free(&pmus);
	return result < 0 ? -1 : 0;
}
