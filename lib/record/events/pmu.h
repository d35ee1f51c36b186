/* What sysfs says about PMUs. As with perf, $SYSFS_PATH stands in for /sys. */
#pragma once

#include "record/events/names.h"
#include "record/events/request.h"

/* The first line of a file under /sys, which the caller frees; or NULL. */
char *pp_sysfs_read(const char *path);

struct pp_names pp_pmu_list(const char *glob);

/* The PMUs of the CPU's cores if there are several kinds of core; else none. */
struct pp_names pp_pmu_list_hybrid(void);

/* The PMU with a type, which the caller frees; or NULL. PERF_TYPE_RAW stands for any of the cores'.
 */
char *pp_pmu_of_type(uint32_t type);

/* Whether the CPU's own counters are there; most virtual machines have none. */
bool pp_pmu_has_core(void);

/* Whether it is of a kind of core of which none is online. */
bool pp_pmu_is_offline(const char *pmu);

/* The entries of a PMU's "events" or "format". */
struct pp_names pp_pmu_entries(const char *pmu, const char *directory);

/* The first line of a PMU's DIRECTORY/NAME, which the caller frees; or NULL. */
char *pp_pmu_read(const char *pmu, const char *directory, const char *name);
bool pp_pmu_has(const char *pmu, const char *directory, const char *name);

/* The number in such a file, or 0. */
uint64_t pp_pmu_number(const char *pmu, const char *directory, const char *name, int base);

static inline uint32_t pp_pmu_type(const char *pmu)
{
	return (uint32_t)pp_pmu_number(pmu, ".", "type", 10);
}

/* Gives a request the PMU's name and CPUs. */
void pp_pmu_bind(const char *pmu, struct pp_request *request);

/* Where a term's value goes. */
struct pp_pmu_field {
	unsigned int config; /* for pp_request_config() */
	uint64_t mask;       /* 0 if the PMU has no such term */
};

struct pp_pmu_field pp_pmu_field(const char *pmu, const char *term);

/* False if there is no such field, or the value does not fit. */
bool pp_pmu_field_set(struct pp_pmu_field field, struct pp_request *request, uint64_t value);
uint64_t pp_pmu_field_get(struct pp_pmu_field field, struct pp_request *request);

/* The value that a request has for a term of its PMU; 0 if there is no such term. */
static inline uint64_t pp_pmu_term(struct pp_request *request, const char *term)
{
	return pp_pmu_field_get(pp_pmu_field(request->pmu, term), request);
}
