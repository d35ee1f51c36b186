/* The machine code that the kernel made of BPF programs, so that a recording can carry it. */
#pragma once

#include "base/cursor.h"
#include "base/map.h"
#include "stream/defs.h"

/* All zero is empty. */
struct pp_bpf_code {
	struct pp_pool bytes;
	struct pp_map functions; /* address, size -> id in `bytes`; 0 if several have been there */
};

void pp_bpf_code_free(struct pp_bpf_code *code);

/* Adds the programs of perf.data's section BPF_PROG_INFO, as far as they are well formed. */
void pp_bpf_code_add_section(struct pp_bpf_code *code, struct pp_cursor in);

/* Gives a BPF module its `image`, if the code of exactly that mapping is known. */
void pp_bpf_code_attach(const struct pp_bpf_code *code, struct pp_defs *defs,
			struct pp_module *module, const struct pp_mapping *mapping);

/* The same from the running kernel, which shows its programs only to root. */
void pp_bpf_code_attach_running(struct pp_defs *defs, struct pp_module *module,
				const struct pp_mapping *mapping);
