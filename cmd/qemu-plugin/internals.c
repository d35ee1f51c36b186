#include "internals.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <ucontext.h>

enum {
	CALL_ADJUSTMENT = 2, /* QEMU expects a return address, and looks this far before it */
	UNWIND_WORDS = 4, /* room for what it keeps of an instruction; the first is the address */
};

static struct {
	bool (*unwind)(void *cpu, uintptr_t host_pc, uint64_t *data);
} qemu;

static uintptr_t host_pc(const ucontext_t *context)
{
#if defined(__x86_64__)
	return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#else
	(void)context;
	return 0;
#endif
}

void pp_qemu_find_internals(void)
{
	if (getenv("PERFPIPE_QEMU_PLAIN"))
		return;
#if defined(__x86_64__)
	*(void **)&qemu.unwind = dlsym(RTLD_DEFAULT, "cpu_unwind_state_data");
#endif
}

bool pp_qemu_places_faults(void)
{
	return qemu.unwind;
}

bool pp_qemu_place_fault(const void *context, uint64_t *address)
{
	uint64_t data[UNWIND_WORDS];

	if (!qemu.unwind || !qemu.unwind(NULL, host_pc(context) + CALL_ADJUSTMENT, data))
		return false;
	*address = data[0];
	return true;
}
