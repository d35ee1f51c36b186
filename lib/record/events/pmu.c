#include "record/events/pmu.h"

#include "base/file.h"
#include "base/parse.h"

#include <fcntl.h>

#define DEVICES "bus/event_source/devices"

static const char *sysfs(void)
{
	const char *root = secure_getenv("SYSFS_PATH");

	return root ? root : "/sys";
}

char *pp_sysfs_read(const char *path)
{
	char *whole = pp_format("%s/%s", sysfs(), path), *line = NULL;
	struct pp_buf text = { 0 };

	if (pp_read_file(whole, &text) == 0) {
		const char *start = pp_buf_c_string(&text);

		line = pp_strndup(start, strcspn(start, "\n"));
	}
	pp_buf_free(&text);
	free(whole);
	return line;
}

static struct pp_names list(const char *pmu, const char *directory, const char *glob)
{
	char *path = pp_format("%s/" DEVICES "/%s/%s", sysfs(), pmu, directory);
	const struct pp_names names = pp_names_in(AT_FDCWD, path, glob);

	free(path);
	return names;
}

struct pp_names pp_pmu_list(const char *glob)
{
	return list(".", ".", glob);
}

struct pp_names pp_pmu_entries(const char *pmu, const char *directory)
{
	return list(pmu, directory, "*");
}

struct pp_names pp_pmu_list_hybrid(void)
{
	struct pp_names all = pp_pmu_list("*"), cores = { 0 };

	for (size_t i = 0; i < all.list.count; i++) {
		char *cpus = pp_pmu_read(all.list.items[i], ".", "cpus");

		if (cpus && *cpus)
			PP_VEC_PUSH(&cores.list, pp_strdup(all.list.items[i]));
		free(cpus);
	}
	pp_names_free(&all);
	if (cores.list.count < 2)
		pp_names_free(&cores);
	return cores;
}

bool pp_pmu_is_offline(const char *pmu)
{
	char *cpus = pp_pmu_read(pmu, ".", "cpus");
	const bool offline = cpus && !*cpus;

	free(cpus);
	return offline;
}

char *pp_pmu_of_type(uint32_t type)
{
	struct pp_names all = pp_pmu_list("*");
	const char *found = NULL;

	for (size_t i = 0; i < all.list.count; i++) {
		const char *pmu = all.list.items[i];

		if (pp_pmu_type(pmu) == type ||
		    (!found && type == PERF_TYPE_RAW &&
		     (pp_pmu_has(pmu, ".", "cpus") || !strcmp(pmu, "cpum_cf"))))
			found = pmu;
	}

	char *name = found ? pp_strdup(found) : NULL;

	pp_names_free(&all);
	return name;
}

bool pp_pmu_has_core(void)
{
	char *pmu = pp_pmu_of_type(PERF_TYPE_RAW);
	const bool found = pmu != NULL;

	free(pmu);
	return found;
}

char *pp_pmu_read(const char *pmu, const char *directory, const char *name)
{
	char *path = pp_format(DEVICES "/%s/%s/%s", pmu, directory, name);
	char *line = pp_sysfs_read(path);

	free(path);
	return line;
}

bool pp_pmu_has(const char *pmu, const char *directory, const char *name)
{
	char *line = pp_pmu_read(pmu, directory, name);
	const bool found = line != NULL;

	free(line);
	return found;
}

uint64_t pp_pmu_number(const char *pmu, const char *directory, const char *name, int base)
{
	char *line = pp_pmu_read(pmu, directory, name);
	const uint64_t number = line ? strtoull(line, NULL, base) : 0;

	free(line);
	return number;
}

static bool read_cpus(const char *pmu, const char *file, struct pp_numbers *cpus)
{
	char *line = pp_pmu_read(pmu, ".", file);
	const bool found = line && pp_numbers_parse(cpus, line);

	free(line);
	return found;
}

void pp_pmu_bind(const char *pmu, struct pp_request *request)
{
	request->pmu = pp_strdup(pmu);
	if (read_cpus(pmu, "cpus", &request->cpus)) {
		struct pp_names hybrid = pp_pmu_list_hybrid();

		request->hybrid_type = hybrid.list.count ? pp_pmu_type(pmu) : 0;
		pp_names_free(&hybrid);
	} else if (read_cpus(pmu, "cpumask", &request->cpus) && !pp_starts_with(pmu, "arm_spe")) {
		request->scope = PP_SCOPE_SYSTEM; /* an uncore PMU knows nothing of tasks */
	}
}

/* A format reads like "config1:0-7,32-35". */
struct pp_pmu_field pp_pmu_field(const char *pmu, const char *term)
{
	static const char *const configs[] = { "config", "config1", "config2", "config3" };
	const int whole = pp_parse_choice(term, configs, PP_COUNT(configs));

	if (whole >= 0)
		return (struct pp_pmu_field){ (unsigned int)whole, UINT64_MAX };

	char *format = pmu ? pp_pmu_read(pmu, "format", term) : NULL, *ranges = format;
	const int config =
		format ? pp_parse_choice(strsep(&ranges, ":"), configs, PP_COUNT(configs)) : -1;
	struct pp_pmu_field field = { 0 };
	struct pp_numbers bits = { 0 };

	if (config >= 0 && ranges && pp_numbers_parse(&bits, ranges)) {
		field.config = (unsigned int)config;
		for (size_t i = 0; i < bits.list.count && bits.list.items[i] < 64; i++)
			field.mask |= UINT64_C(1) << bits.list.items[i];
	}
	pp_numbers_free(&bits);
	free(format);
	return field;
}

bool pp_pmu_field_set(struct pp_pmu_field field, struct pp_request *request, uint64_t value)
{
	uint64_t *config = pp_request_config(request, field.config);

	*config &= ~field.mask;
	for (uint64_t rest = field.mask; rest; rest &= rest - 1, value >>= 1)
		*config |= value & 1 ? rest & -rest : 0;
	return field.mask && !value;
}

uint64_t pp_pmu_field_get(struct pp_pmu_field field, struct pp_request *request)
{
	const uint64_t config = *pp_request_config(request, field.config);
	uint64_t value = 0;

	for (uint64_t rest = field.mask, bit = 1; rest; rest &= rest - 1, bit <<= 1)
		value |= config & rest & -rest ? bit : 0;
	return value;
}
