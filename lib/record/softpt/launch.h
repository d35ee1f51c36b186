/* Turns an execve() into one of the emulator. The recorder and the plugin both do that. */
#pragma once

#include "record/softpt/channel.h"

/* Haswell, less what QEMU cannot emulate, and less RDRAND, which the fixed seed would spoil. */
#define PP_SOFT_CPU_NAME "Haswell"
#define PP_SOFT_CPUID "GenuineIntel,6,60,1"
#define PP_SOFT_CPU "Haswell-v4,-pcid,-x2apic,-tsc-deadline,-invpcid,-spec-ctrl,-rdrand"

/* Strings that it owns, with a NULL after them. All zero is empty. */
struct pp_soft_words {
	PP_VEC(char *) list;
};

void pp_soft_words_add(struct pp_soft_words *words, const char *text);
void pp_soft_words_free(struct pp_soft_words *words);

struct pp_soft_launch {
	struct pp_soft_words argv, envp; /* the emulator's */
	int cause;                       /* the errno that execve() would give, or 0 */
	const char *obstacle;            /* or why the program can run only natively, or NULL */
};

/*
 * Follows "#!" as the kernel does. The lists are filled if there is no cause and no obstacle.
 * `plugin_options` are any number of ",key=value".
 */
struct pp_soft_launch pp_soft_launch_plan(const struct pp_soft_emulator *emulator, const char *path,
					  char *const *argv, char *const *envp,
					  const char *plugin_options);
void pp_soft_launch_free(struct pp_soft_launch *launch);
