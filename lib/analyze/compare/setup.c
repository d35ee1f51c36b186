#include "analyze/compare/setup.h"

#include "base/parse.h"

#include <fnmatch.h>

#define UNBOUNDED "@(-*([gbdiW])[aptCG]*|--@(all-cpus|pid|tid|cpu|cgroup|duration|snapshot)?(=*))"

enum aspect {
	ARCHITECTURE,
	ENGINE,
	EMULATOR,
	CPU,
	CPU_ID,
	ASPECTS,
};

void pp_setups_free(struct pp_setups *setups)
{
	pp_pool_free(&setups->texts);
	pp_map_free(&setups->seen);
}

static void see(struct pp_setups *setups, enum aspect aspect, const char *text, size_t size,
		enum pp_side side)
{
	if (size)
		*pp_map_at(&setups->seen, aspect,
			   pp_pool_intern(&setups->texts, (struct pp_bytes){ (const uint8_t *)text,
									     size })) |= 1U << side;
}

/* By the options that pcap-record and perf record have in common. */
static bool is_whole_command(const char *command_line)
{
	char *words = pp_strdup(command_line), *rest = words;
	bool whole = *words;

	for (const char *word; whole && (word = strsep(&rest, " ")) && strcmp(word, "--") != 0;)
		whole = fnmatch(UNBOUNDED, word, FNM_EXTMATCH) != 0;
	free(words);
	return whole;
}

/* x86 has vendor, family, model and stepping; the last changes no cost. */
static size_t length_before_stepping(const char *id)
{
	return fnmatch("*,*,*,*", id, 0) ? strlen(id) : (size_t)(strrchr(id, ',') - id);
}

void pp_setups_add(struct pp_setups *setups, const struct pp_meta *meta, enum pp_side side)
{
	const char *arch = pp_meta_get(meta, PP_META_ARCH), *cpu = pp_meta_get(meta, PP_META_CPU),
		   *id = pp_meta_get(meta, PP_META_CPUID), *emulated = strstr(cpu, PP_CPU_EMULATED);
	const char *engine = emulated ? "soft_pt" : *cpu ? "a real CPU" : "";

	see(setups, ARCHITECTURE, arch, strlen(arch), side);
	see(setups, ENGINE, engine, strlen(engine), side);
	see(setups, CPU, cpu, emulated ? (size_t)(emulated - cpu) : strlen(cpu), side);
	see(setups, CPU_ID, id, length_before_stepping(id), side);
	if (emulated && emulated[strlen(PP_CPU_EMULATED)])
		see(setups, EMULATOR, strstr(emulated, "QEMU"), strlen(strstr(emulated, "QEMU")),
		    side);
	setups->partial |= !is_whole_command(pp_meta_get(meta, PP_META_CMDLINE));
	setups->not_counted |= !pp_starts_with(pp_meta_get(meta, PP_META_RECORDER), "pcap-stat ");
	setups->lacks_repeats |= !*pp_meta_get(meta, PP_META_REPEATS);
}

int pp_setups_check(const struct pp_setups *setups, struct pp_error *error)
{
	static const char *const names[] = { "architecture", "engine", "emulator", "CPU model",
					     "CPU model" };

	for (enum aspect aspect = 0; aspect < ASPECTS; aspect++) {
		const char *texts[PP_SIDES] = { 0 }; /* at best, one that the other side lacks */
		bool differs = false;

		for (size_t i = 0; i < setups->seen.entries.count; i++) {
			const struct pp_map_entry entry = setups->seen.entries.items[i];
			const bool shared = entry.value == (1U << PP_BASE | 1U << PP_NEW);

			for (enum pp_side side = 0; entry.key == aspect && side < PP_SIDES; side++)
				if (entry.value >> side & 1 && (!shared || !texts[side]))
					texts[side] =
						(const char *)pp_pool_get(&setups->texts,
									  (uint32_t)entry.subkey)
							.data;
			differs |= entry.key == aspect && !shared;
		}
		if (differs && texts[PP_BASE] && texts[PP_NEW])
			return pp_fail(error,
				       "the %s differs: %s for the base, %s for the new build",
				       names[aspect], texts[PP_BASE], texts[PP_NEW]);
	}
	return 0;
}
