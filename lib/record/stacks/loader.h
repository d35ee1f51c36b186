/*
 * Gives the walker what it needs of each file: its unwinding table, and whether it is an
 * interpreter. The walker asks when it first meets a file, and a thread of ours answers at once.
 */
#pragma once

#include "record/ebpf/object.h"
#include "stream/notes.h"

struct pp_table_loader;

/* Borrows `bpf`, which is loaded. */
struct pp_table_loader *pp_table_loader_create(const struct pp_bpf *bpf);
void pp_table_loader_destroy(struct pp_table_loader *loader);

/* Before it is started, these load what is sure to be needed. */
void pp_table_loader_add_command(struct pp_table_loader *loader, const char *name);
void pp_table_loader_add_process(struct pp_table_loader *loader, int32_t pid);

PP_CHECKED int pp_table_loader_start(struct pp_table_loader *loader, struct pp_error *error);

/* Stops it, and says what it could not do. */
void pp_table_loader_finish(struct pp_table_loader *loader, struct pp_notes *notes);
