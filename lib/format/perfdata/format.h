/* The constants of perf.data that the kernel's headers do not have. */
#pragma once

#include <stdint.h>

/* "PERFILE2" as a number, which the writer stores in its own byte order. */
#define PP_PERF_MAGIC UINT64_C(0x32454c4946524550)

enum {
	PP_PERF_PIPE_HEADER_SIZE = 16,
	PP_PERF_FILE_HEADER_SIZE = 104,
	PP_PERF_FEATURE_BITS = 256,
	PP_PERF_MISC_BUILD_ID_SIZE = 1 << 15, /* a build-id record states the id's length */
};

/* Records that perf itself writes. */
enum pp_perf_record {
	PP_PERF_FIRST_USER_RECORD = 64,
	PP_PERF_ATTR = 64,
	PP_PERF_EVENT_TYPE = 65,
	PP_PERF_TRACING_DATA = 66,
	PP_PERF_BUILD_ID = 67,
	PP_PERF_FINISHED_ROUND = 68,
	PP_PERF_ID_INDEX = 69,
	PP_PERF_AUXTRACE_INFO = 70,
	PP_PERF_AUXTRACE = 71,
	PP_PERF_AUXTRACE_ERROR = 72,
	PP_PERF_EVENT_UPDATE = 78,
	PP_PERF_TIME_CONV = 79,
	PP_PERF_FEATURE = 80,
	PP_PERF_COMPRESSED = 81,
	PP_PERF_FINISHED_INIT = 82,
	PP_PERF_COMPRESSED2 = 83,
};

enum pp_perf_feature {
	PP_FEATURE_TRACING_DATA = 1,
	PP_FEATURE_BUILD_ID = 2,
	PP_FEATURE_HOSTNAME = 3,
	PP_FEATURE_OSRELEASE = 4,
	PP_FEATURE_VERSION = 5,
	PP_FEATURE_ARCH = 6,
	PP_FEATURE_NRCPUS = 7,
	PP_FEATURE_CPUDESC = 8,
	PP_FEATURE_CPUID = 9,
	PP_FEATURE_CMDLINE = 11,
	PP_FEATURE_EVENT_DESC = 12,
	PP_FEATURE_GROUP_DESC = 17,
	PP_FEATURE_AUXTRACE = 18,
	PP_FEATURE_DIR_FORMAT = 24,
	PP_FEATURE_BPF_PROG_INFO = 25,
};

enum pp_perf_trace_type {
	PP_PERF_TRACE_INTEL_PT = 1,
	PP_PERF_TRACE_INTEL_BTS = 2,
	PP_PERF_TRACE_CS_ETM = 3,
	PP_PERF_TRACE_ARM_SPE = 4,
	PP_PERF_TRACE_S390_CPUMSF = 5,
	PP_PERF_TRACE_HISI_PTT = 6,
};

/* Between those numbers and an event's `trace`. One that is not known gives "unknown", or 0. */
const char *pp_perf_trace_name(uint32_t number);
uint32_t pp_perf_trace_number(const char *type);
