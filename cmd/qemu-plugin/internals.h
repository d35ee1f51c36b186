/*
 * What QEMU's plugin interface lacks, taken from functions that its executable may export. Debian
 * 12's does, and so does the one that scripts/build-qemu makes.
 */
#pragma once

#include "base/compiler.h"

/* Call it once, before any other. With PERFPIPE_QEMU_PLAIN in the environment it finds nothing. */
void pp_qemu_find_internals(void);

/* Whether the faults of translated code can be traced to the guest's instructions. */
bool pp_qemu_places_faults(void);

/*
 * From a signal's context, the address of the guest's instruction; only its place in a page is
 * sure. False if the fault was not in translated code.
 */
bool pp_qemu_place_fault(const void *context, uint64_t *address);
