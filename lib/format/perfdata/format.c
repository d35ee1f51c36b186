#include "format/perfdata/format.h"

#include "stream/trace.h"

static const char *const names[] = {
	[PP_PERF_TRACE_INTEL_PT] = PP_TRACE_INTEL_PT,
	[PP_PERF_TRACE_INTEL_BTS] = PP_TRACE_INTEL_BTS,
	[PP_PERF_TRACE_CS_ETM] = "cs_etm",
	[PP_PERF_TRACE_ARM_SPE] = PP_TRACE_ARM_SPE,
	[PP_PERF_TRACE_S390_CPUMSF] = "s390_cpumsf",
	[PP_PERF_TRACE_HISI_PTT] = PP_TRACE_HISI_PTT,
};

const char *pp_perf_trace_name(uint32_t number)
{
	return number < PP_COUNT(names) && names[number] ? names[number] : "unknown";
}

uint32_t pp_perf_trace_number(const char *type)
{
	for (uint32_t number = 1; number < PP_COUNT(names); number++)
		if (!strcmp(type, names[number]))
			return number;
	return 0;
}
