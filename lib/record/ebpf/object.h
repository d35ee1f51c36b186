/*
 * Loads compiled BPF programs that are part of this executable. Nothing is pinned: they go when the
 * process does, however it ends.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "record/capture/session.h"

/* Without clang at build time there are no programs, and an image is empty. */
#ifdef PP_BPF_DIRECTORY
#define PP_BPF_INCLUDE(name) ".incbin \"" PP_BPF_DIRECTORY "/" #name ".bpf.o\"\n"
#else
#define PP_BPF_INCLUDE(name) ""
#endif

/* clang-format off */
/* Embeds NAME.bpf.c, which PP_BPF_IMAGE(NAME) then gives. */
#define PP_BPF_EMBED(name) \
	__asm__(".pushsection .rodata\n.balign 8\npp_bpf_" #name ":\n" PP_BPF_INCLUDE(name) \
		"pp_bpf_" #name "_end:\n.popsection"); \
	extern const uint8_t pp_bpf_##name[] __attribute__((visibility("hidden"))); \
	extern const uint8_t pp_bpf_##name##_end[] __attribute__((visibility("hidden")))

#define PP_BPF_IMAGE(name) \
	((struct pp_bytes){ pp_bpf_##name, (uintptr_t)pp_bpf_##name##_end - (uintptr_t)pp_bpf_##name })
/* clang-format on */

/* All zero is closed. */
struct pp_bpf {
	struct bpf_object *object;
	PP_VEC(struct bpf_link *) links;
	void *control;
	size_t control_size;
};

/*
 * Loads the programs whose names begin with one of `prefixes`, which may have NULL gaps. Close it
 * even if this fails. Messages give the cause, and leave the remedy to the caller.
 */
PP_CHECKED int pp_bpf_load(struct pp_bpf *bpf, struct pp_bytes image, const char *const *prefixes,
			   size_t count, struct pp_error *error);
void pp_bpf_close(struct pp_bpf *bpf);

/* The same in steps, and in any PID namespace. */
PP_CHECKED int pp_bpf_open(struct pp_bpf *bpf, struct pp_bytes image, const char *const *prefixes,
			   size_t count, struct pp_error *error);
void pp_bpf_resize(struct pp_bpf *bpf, const char *map, uint32_t entries);
PP_CHECKED int pp_bpf_verify(struct pp_bpf *bpf, struct pp_error *error);

/* The descriptor of a map. */
int pp_bpf_map(const struct pp_bpf *bpf, const char *name);

/* The one entry of the map `control`, shared with the programs; or NULL. */
void *pp_bpf_control(struct pp_bpf *bpf, size_t size, struct pp_error *error);

/* The processes that a session records, which the caller frees. None stands for all. */
struct pp_numbers pp_bpf_targets_of(const struct pp_session *session);

/* Fills the map `targets`, and starts the programs that need no event. */
PP_CHECKED int pp_bpf_attach(struct pp_bpf *bpf, const struct pp_numbers *pids,
			     struct pp_error *error);

/* The kernel skips a program that would interrupt itself. If it has, adds a warning; `remedy` may
 * be NULL. */
void pp_bpf_note_skipped_runs(const struct pp_bpf *bpf, struct pp_notes *notes, const char *remedy);
