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

/* Call it when the program's first block, at `entry`, is being translated. */
void pp_qemu_find_registers(uint64_t entry);

/* Where a thread's stack pointer is kept. It is right whenever a block begins. */
bool pp_qemu_tells_sp(void);
const uint64_t *pp_qemu_sp(unsigned int vcpu);

/* After the thread's present block, stops all threads, and if `wanted` drops all translations. */
bool pp_qemu_flushes(void);
void pp_qemu_flush_if(unsigned int vcpu, bool (*wanted)(void));
