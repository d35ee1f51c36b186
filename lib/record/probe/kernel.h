/* The running kernel and its modules as binaries: from their debug files, or from kallsyms and BTF.
 */
#pragma once

#include "record/events/names.h"
#include "record/probe/binary.h"

/* The running kernel's image with its debug information, which the caller closes; or NULL. */
struct pp_elf *pp_running_vmlinux(void);

/* `module` is a module's name, or NULL for the kernel proper. */
struct pp_probe_binary *pp_probe_kernel_open(const char *module, struct pp_error *error);

/*
 * What a probe names before its place: a file as pp_probe_find_file() finds it; failing that,
 * "kernel" or "vmlinux", or a module, with or without ".ko".
 */
struct pp_probe_binary *pp_probe_binary_open(const char *name, struct pp_error *error);

/* The loaded modules that have a symbol for a function that matches. */
struct pp_names pp_modules_with_function(const char *pattern);

/* Before probing a kernel or a module: fails unless that very build is running. */
PP_CHECKED int pp_probe_kernel_attach(struct pp_probe_binary *binary, struct pp_error *error);

/* Where one of its addresses then is in the running kernel. False if that is hidden. */
PP_CHECKED bool pp_kernel_address(const struct pp_probe_binary *binary, uint64_t address,
				  uint64_t *running);
