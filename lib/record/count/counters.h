/* Events that are counted, not sampled, for a target. */
#pragma once

#include "base/error.h"
#include "record/capture/reading.h"
#include "record/capture/residency.h"
#include "record/capture/target.h"
#include "record/events/request.h"

struct pp_counter {
	int fd;
	size_t request;
	int tid, cpu; /* either may be -1 */
	bool leads;
	struct pp_reading taken; /* by the last pp_counter_take() */
};

struct pp_counters_config {
	struct pp_requests *requests; /* changed by any compromise */
	const struct pp_target *target;
	bool by_cpu;       /* tasks get a counter on each CPU */
	bool reports_exit; /* and each thread that ends reports its own part */
	bool at_exec;      /* the workload's exec starts them */
	struct pp_notes *notes;
};

/* All zero is closed. An event that this machine lacks has no counter. */
struct pp_counters {
	PP_VEC(struct pp_counter) list;
	struct pp_residency residency; /* if tasks may wait for counters that only some CPUs have */
};

/* Close them even if this fails. */
PP_CHECKED int pp_counters_open(struct pp_counters *counters,
				const struct pp_counters_config *config, struct pp_error *error);
void pp_counters_close(struct pp_counters *counters);

void pp_counters_enable(const struct pp_counters *counters, bool enable);

/* What it has counted since the last call. */
struct pp_reading pp_counter_take(struct pp_counter *counter);
