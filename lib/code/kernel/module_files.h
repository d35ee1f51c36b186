/* The running kernel's modules by name, as in "snd_pcm": their files, build-ids and sections. */
#pragma once

#include "base/buf.h"

/* Appends the name of the module in a file: "snd_pcm" for "/lib/snd-pcm.ko.xz". */
void pp_module_name_of(struct pp_buf *name, const char *path);

/* The list of the files that modprobe would load. All zero is unread. */
struct pp_module_index {
	char *directory;
	struct pp_buf text;
};

/* The path of a module's file, which the caller frees; or NULL. Reads the list if need be. */
char *pp_module_path(struct pp_module_index *index, const char *name);
void pp_module_index_free(struct pp_module_index *index);

bool pp_module_is_loaded(const char *name);

/* Appends the build-id of a loaded module, if it shows one. */
void pp_module_build_id(struct pp_buf *out, const char *name);

/* Where a section of a loaded module is; 0 if that is hidden from this user. */
uint64_t pp_module_section_address(const char *name, const char *section);
