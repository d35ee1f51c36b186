#include "record/events/vendor.h"

#include <ctype.h>
#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h> /* with its own copy of linux/perf_event.h */

#define FUNCTIONS(X)                                                                               \
	X(initialize)                                                                              \
	X(get_pmu_info)                                                                            \
	X(get_event_next) X(get_event_info) X(get_event_attr_info) X(get_os_event_encoding)

struct library {
#define DECLARE(name) __typeof__(pfm_##name) *(name);
	FUNCTIONS(DECLARE)
#undef DECLARE
	PP_VEC(pfm_pmu_info_t) pmus; /* this machine's, the default ones first */
};

/* It stays loaded, and a second initialisation costs nothing. */
static int load(struct library *pfm, struct pp_error *error)
{
	void *handle = dlopen("libpfm.so.4", RTLD_LAZY | RTLD_NODELETE);
	bool whole = handle != NULL;

#define FIND(name)                                                                                 \
	whole = whole && (pfm->name = (__typeof__(pfm->name))dlsym(handle, "pfm_" #name));
	FUNCTIONS(FIND)
#undef FIND
	if (handle)
		dlclose(handle);
	if (!whole || pfm->initialize() != PFM_SUCCESS)
		return pp_fail(error,
			       "vendors' names for events need libpfm4; run: apt install libpfm4");

	/* A newer library knows more PMUs than the header does. */
	enum {
		PMUS_MAX = 4096
	};

	for (int wanted = 1; wanted >= 0; wanted--) {
		for (unsigned int id = 1; id < PMUS_MAX; id++) {
			pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

			if (pfm->get_pmu_info(id, &pmu) == PFM_SUCCESS && pmu.is_present &&
			    pmu.is_dfl == wanted && pmu.type != PFM_PMU_TYPE_OS_GENERIC)
				PP_VEC_PUSH(&pfm->pmus, pmu);
		}
	}
	return pfm->pmus.count
		       ? 0
		       : pp_fail(error,
				 "this libpfm4 does not know this CPU; install a newer one, or give an event's terms, as in cpu/event=0xd1,umask=0x20/");
}

static int encode(const struct library *pfm, const pfm_pmu_info_t *pmu, const char *name,
		  struct pp_vendor_event *event)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t argument = { &attr, .size = sizeof(argument) };
	char *qualified = pp_format("%s::%s", pmu->name, name);
	const int result = pfm->get_os_event_encoding(qualified, PFM_PLM0 | PFM_PLM3,
						      PFM_OS_PERF_EVENT, &argument);

	free(qualified);
	*event = (struct pp_vendor_event){ attr.type, attr.config, attr.config1 };
	return result;
}

/* The library has two PMUs for one where an architectural set of events overlaps a model's. */
static void add_once(struct pp_vendor_events *events, struct pp_vendor_event event)
{
	for (size_t i = 0; i < events->list.count; i++)
		if (events->list.items[i].type == event.type)
			return;
	PP_VEC_PUSH(&events->list, event);
}

int pp_vendor_find(const char *name, struct pp_vendor_events *events, struct pp_error *error)
{
	struct library pfm = { 0 };
	bool incomplete = false;

	if (load(&pfm, &(struct pp_error){ "" }) < 0)
		return 0;
	for (size_t i = 0; i < pfm.pmus.count; i++) {
		struct pp_vendor_event event;
		const int result = encode(&pfm, &pfm.pmus.items[i], name, &event);

		if (result == PFM_SUCCESS)
			add_once(events, event);
		incomplete |= result == PFM_ERR_UMASK;
	}
	PP_VEC_FREE(&pfm.pmus);
	return incomplete && !events->list.count
		       ? pp_fail(error,
				 "%s needs a unit mask after a dot; pcap-record --list=%s shows them",
				 name, name)
		       : 0;
}

struct listing {
	struct library pfm;
	pp_vendor_visitor *visit;
	void *context;
};

/* Frees `name`. */
static void offer(const struct listing *listing, const pfm_pmu_info_t *pmu, char *name,
		  const char *description)
{
	struct pp_vendor_event event;

	for (char *at = name; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	if (encode(&listing->pfm, pmu, name, &event) == PFM_SUCCESS)
		listing->visit(listing->context, name, description ? description : "", event.type);
	free(name);
}

static void list_event(const struct listing *listing, const pfm_pmu_info_t *pmu, int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_masks = false;

	if (listing->pfm.get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (listing->pfm.get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) !=
			    PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		has_masks = true;
		offer(listing, pmu, pp_format("%s.%s", event.name, mask.name), mask.desc);
	}
	if (!has_masks)
		offer(listing, pmu, pp_strdup(event.name), event.desc);
}

int pp_vendor_list(pp_vendor_visitor *visit, void *context, struct pp_error *error)
{
	struct listing listing = { .visit = visit, .context = context };

	if (load(&listing.pfm, error) < 0)
		return -1;
	for (size_t i = 0; i < listing.pfm.pmus.count; i++) {
		const pfm_pmu_info_t *pmu = &listing.pfm.pmus.items[i];

		for (int index = pmu->first_event; index >= 0;
		     index = listing.pfm.get_event_next(index))
			list_event(&listing, pmu, index);
	}
	PP_VEC_FREE(&listing.pfm.pmus);
	return 0;
}
