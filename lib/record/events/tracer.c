#include "record/events/tracer.h"

#include "base/parse.h"
#include "record/events/pmu.h"
#include "stream/trace.h"

#include <inttypes.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

enum {
	PT_USUAL_PERIOD = 3, /* as an exponent: a PSB every 16 KiB, an MTC every 8 ticks */
	SPE_USUAL_INTERVAL = 4096,
};

static const struct {
	const char *name, *absence;
} tracers[] = {
	{ PP_TRACE_INTEL_PT,
	  "Intel PT (most virtual machines hide it); -e soft_pt//u makes the same trace in software" },
	{ PP_TRACE_INTEL_BTS,
	  "Intel BTS (page-table isolation turns it off); -e soft_pt//u traces branches in software" },
	{ PP_TRACE_ARM_SPE,
	  "Arm SPE; it needs the arm_spe_pmu module, firmware that describes it, and perhaps kpti=off" },
	{ PP_TRACE_HISI_PTT,
	  "HiSilicon PTT; it needs a Kunpeng processor and the hisi_ptt module" },
};

static bool is(const struct pp_request *request, const char *trace)
{
	return request->trace && !strcmp(request->trace, trace);
}

static uint64_t capability(const struct pp_request *request, const char *name)
{
	return pp_pmu_number(request->pmu, "caps", name, 16);
}

static void set_term(struct pp_request *request, const char *term, uint64_t value)
{
	pp_pmu_field_set(pp_pmu_field(request->pmu, term), request, value);
}

/* Of the values whose bits are set: the highest up to the usual one, or else the lowest. */
static uint64_t nearest_period(uint64_t supported)
{
	const uint64_t low = supported & ((2u << PT_USUAL_PERIOD) - 1);

	return (uint64_t)(low         ? 63 - __builtin_clzll(low)
			  : supported ? __builtin_ctzll(supported)
				      : 0);
}

static void set_pt_defaults(struct pp_request *request)
{
	set_term(request, "tsc", 1);
	if (capability(request, "mtc")) {
		set_term(request, "mtc", 1);
		set_term(request, "mtc_period", nearest_period(capability(request, "mtc_periods")));
	}
	if (capability(request, "psb_cyc"))
		set_term(request, "psb_period", nearest_period(capability(request, "psb_periods")));
	if (pp_pmu_has(request->pmu, "format", "pt")) {
		set_term(request, "pt", 1);
		set_term(request, "branch", 1);
	}
}

void pp_tracer_set_defaults(struct pp_request *request)
{
	for (size_t i = 0; i < PP_COUNT(tracers); i++)
		if (pp_starts_with(request->pmu, tracers[i].name))
			request->trace = tracers[i].name;
	if (is(request, PP_TRACE_INTEL_PT))
		set_pt_defaults(request);
	else if (is(request, PP_TRACE_ARM_SPE))
		set_term(request, "ts_enable", 1);
}

bool pp_tracer_explain_absence(const char *pmu, struct pp_error *error)
{
	for (size_t i = 0; i < PP_COUNT(tracers); i++) {
		if (pp_starts_with(pmu, tracers[i].name)) {
			pp_error_set(error, "no PMU is named %s: this machine has no %s", pmu,
				     tracers[i].absence);
			return true;
		}
	}
	return false;
}

static int check_pt_terms(struct pp_request *request, struct pp_error *error)
{
	static const struct {
		const char *term, *needs, *values;
	} rules[] = {
		{ "cyc", "psb_cyc" },
		{ "mtc", "mtc" },
		{ "ptw", "ptwrite" },
		{ "pwr_evt", "power_event_trace" },
		{ "event", "event_trace" },
		{ "notnt", "tnt_disable" },
		{ "cyc_thresh", "psb_cyc", "cycle_thresholds" },
		{ "mtc_period", "mtc", "mtc_periods" },
		{ "psb_period", "psb_cyc", "psb_periods" },
	};

	for (size_t i = 0; i < PP_COUNT(rules); i++) {
		const uint64_t value = pp_pmu_term(request, rules[i].term);
		const uint64_t supported =
			rules[i].values ? capability(request, rules[i].values) : 0;
		struct pp_buf list = { 0 };

		if (value && !capability(request, rules[i].needs))
			return pp_fail(error, "%s: this CPU does not support %s", request->name,
				       rules[i].term);
		if (!value || !rules[i].values || (value < 64 && supported >> value & 1))
			continue;
		for (unsigned int bit = 0; bit < 64; bit++)
			if (supported >> bit & 1)
				pp_buf_printf(&list, " %u", bit);
		pp_error_set(error, "%s: this CPU does not support %s=%" PRIu64 "; it takes%s",
			     request->name, rules[i].term, value, pp_buf_c_string(&list));
		pp_buf_free(&list);
		return -1;
	}
	return 0;
}

int pp_tracer_configure(struct pp_request *request, uint64_t period, struct pp_error *error)
{
	struct perf_event_attr *attr = &request->attr;

	if (attr->freq)
		return pp_fail(error, "%s cannot run at a frequency; give a period", request->name);
	if (!is(request, PP_TRACE_ARM_SPE)) {
		attr->sample_period = 1;
		return is(request, PP_TRACE_INTEL_PT) ? check_pt_terms(request, error) : 0;
	}
	if (!attr->sample_period)
		attr->sample_period =
			period ? period : pp_pmu_number(request->pmu, "caps", "min_interval", 10);
	if (!attr->sample_period)
		attr->sample_period = SPE_USUAL_INTERVAL;
	return 0;
}

void pp_tracer_prepare_for_samples(struct pp_request *request)
{
	if (is(request, PP_TRACE_INTEL_PT) &&
	    pp_pmu_term(request, "psb_period") ==
		    nearest_period(capability(request, "psb_periods")))
		set_term(request, "psb_period", 0);
}

/* TSC ticks for each tick of the crystal clock, as numerator and denominator. */
static void crystal_ratio(const char *pmu, uint64_t ratio[2])
{
	char *text = pp_pmu_read(pmu, ".", "tsc_art_ratio"), *end;

	if (text) {
		ratio[0] = strtoull(text, &end, 10);
		ratio[1] = *end ? strtoull(end + 1, NULL, 10) : 0;
		free(text);
		return;
	}
#if defined(__x86_64__)
	unsigned int denominator, numerator, unused;

	if (__get_cpuid(0x15, &denominator, &numerator, &unused, &unused)) {
		ratio[0] = numerator;
		ratio[1] = denominator;
	}
#endif
}

static void add_words(struct pp_buf *out, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		pp_buf_le64(out, words[i]);
}

static void add_pt_words(const struct pp_request *request, const struct pp_tracer_setup *setup,
			 struct pp_buf *out)
{
	const char *pmu = request->pmu, *filter = request->filter ? request->filter : "";
	uint64_t ratio[2] = { 0 };

	crystal_ratio(pmu, ratio);

	const uint64_t words[] = {
		pp_pmu_field(pmu, "tsc").mask,
		pp_pmu_field(pmu, "noretcomp").mask,
		!setup->per_cpu                ? 0
		: setup->switches_of_all_tasks ? 3
					       : 2, /* perf's codes for the kind of switch record */
		setup->snapshot,
		setup->per_cpu,
		pp_pmu_field(pmu, "mtc").mask,
		pp_pmu_field(pmu, "mtc_period").mask,
		ratio[0],
		ratio[1],
		pp_pmu_field(pmu, "cyc").mask,
		pp_pmu_number(pmu, ".", "max_nonturbo_ratio", 10),
		strlen(filter),
	};

	add_words(out, words, PP_COUNT(words));
	pp_buf_text(out, filter);
	pp_buf_fill(out, 0, *filter ? 8 - strlen(filter) % 8 : 0);
}

static char *read_midr(int cpu)
{
	char *path = pp_format("devices/system/cpu/cpu%d/regs/identification/midr_el1", cpu);
	char *text = pp_sysfs_read(path);

	free(path);
	return text;
}

static uint64_t midr_of(int cpu)
{
	char *text = read_midr(cpu);
	const uint64_t midr = text ? strtoull(text, NULL, 16) : 0;

	free(text);
	return midr;
}

/* Only the second version tells cores apart. perf before 6.13 misreads it, so it is a last resort.
 */
static void add_spe_words(const struct pp_request *request, const struct pp_tracer_setup *setup,
			  struct pp_buf *out)
{
	enum {
		VERSION = 2,
		HEADER_WORDS = 4,
		CPU_PARAMETERS = 3,
	};
	const uint64_t magic = 0x1010101010101010, first = midr_of(0), type = request->attr.type;
	const uint64_t interval = pp_pmu_number(request->pmu, "caps", "min_interval", 10);
	const struct pp_numbers *cpus = &request->cpus;
	bool alike = true;

	for (size_t i = 0; i < cpus->list.count; i++)
		alike &= midr_of(cpus->list.items[i]) == first;
	if (alike) {
		add_words(out, (uint64_t[]){ type, setup->per_cpu }, 2);
		return;
	}
	add_words(out, (uint64_t[]){ VERSION, HEADER_WORDS, type, cpus->list.count }, HEADER_WORDS);
	for (size_t i = 0; i < cpus->list.count; i++) {
		const int cpu = cpus->list.items[i];
		const uint64_t words[] = { magic,        (uint64_t)cpu, CPU_PARAMETERS,
					   midr_of(cpu), type,          interval };

		add_words(out, words, PP_COUNT(words));
	}
}

/* The kernel changes the page under a sequence lock. */
static struct perf_event_mmap_page read_clock(const struct perf_event_mmap_page *page)
{
	struct perf_event_mmap_page copy;
	uint32_t sequence;

	do {
		sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		copy = *page;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (sequence != __atomic_load_n(&page->lock, __ATOMIC_RELAXED));
	return copy;
}

static void describe_machine(const struct perf_event_mmap_page *clock, struct pp_meta *meta)
{
	char *midr = read_midr(0);
	char *conversion = pp_format(
		"%u %u %llu %llu %llu %d %d", clock->time_shift, clock->time_mult,
		(unsigned long long)clock->time_zero, (unsigned long long)clock->time_cycles,
		(unsigned long long)clock->time_mask, (int)clock->cap_user_time_zero,
		(int)clock->cap_user_time_short);

	if (clock->cap_user_time_zero)
		pp_meta_set(meta, PP_META_TIME_CONV, conversion);
	if (midr)
		pp_meta_set(meta, PP_META_CPUID, midr);
	free(conversion);
	free(midr);
}

void pp_tracer_describe(struct pp_request *request, const struct pp_tracer_setup *setup,
			struct pp_buf *words, struct pp_meta *meta)
{
	const struct perf_event_mmap_page clock = read_clock(setup->page);
	const uint64_t time[] = { clock.time_shift, clock.cap_user_time_zero ? clock.time_mult : 0,
				  clock.time_zero, clock.cap_user_time_zero };

	describe_machine(&clock, meta);
	if (is(request, PP_TRACE_ARM_SPE)) {
		add_spe_words(request, setup, words);
		return;
	}
	pp_buf_le64(words, request->attr.type);
	if (is(request, PP_TRACE_INTEL_PT)) {
		add_words(words, time, PP_COUNT(time));
		add_pt_words(request, setup, words);
	} else if (is(request, PP_TRACE_INTEL_BTS)) {
		add_words(words, time, PP_COUNT(time));
		pp_buf_le64(words, setup->snapshot);
	}
}
