#include "internals.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>
#include <ucontext.h>

enum {
	CALL_ADJUSTMENT = 2, /* QEMU expects a return address, and looks this far before it */
	UNWIND_WORDS = 4, /* room for what it keeps of an instruction; the first is the address */
};

/* The state of a CPU has its registers in the order of their numbers, and then the IP. */
enum {
	RSP = 4,
	R8 = 8,
	RIP = 16,
};

typedef bool condition(void);

static struct {
	uint64_t *(*get_cpu)(int index);
	void (*run_alone)(void *cpu, void (*work)(void *cpu, condition *), condition *data);
	void (*flush)(void *cpu);
	size_t sp_index; /* in the words of a CPU, or 0 */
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
	*(void **)&qemu.get_cpu = dlsym(RTLD_DEFAULT, "qemu_get_cpu");
	*(void **)&qemu.run_alone = dlsym(RTLD_DEFAULT, "async_safe_run_on_cpu");
	*(void **)&qemu.flush = dlsym(RTLD_DEFAULT, "tb_flush");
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

/* A program begins with a stack pointer, and nothing in R8 to R15. */
static bool are_first_registers(const uint64_t *words, uint64_t entry)
{
	for (size_t i = R8; i < RIP; i++)
		if (words[i])
			return false;
	return words[RIP] == entry && words[RSP];
}

/* Their place in a CPU differs with QEMU's version and host, so it is found by their values. */
void pp_qemu_find_registers(uint64_t entry)
{
	uint64_t *cpu = qemu.get_cpu ? qemu.get_cpu(0) : NULL;
	const size_t size = malloc_usable_size(cpu) / sizeof(*cpu);

	for (size_t i = 0; cpu && i + RIP < size && !qemu.sp_index; i++)
		if (are_first_registers(cpu + i, entry))
			qemu.sp_index = i + RSP;
}

bool pp_qemu_tells_sp(void)
{
	return qemu.sp_index;
}

const uint64_t *pp_qemu_sp(unsigned int vcpu)
{
	return qemu.get_cpu((int)vcpu) + qemu.sp_index;
}

bool pp_qemu_flushes(void)
{
	return qemu.get_cpu && qemu.run_alone && qemu.flush;
}

static void flush_if(void *cpu, condition *wanted)
{
	if (wanted())
		qemu.flush(cpu);
}

void pp_qemu_flush_if(unsigned int vcpu, bool (*wanted)(void))
{
	qemu.run_alone(qemu.get_cpu((int)vcpu), flush_if, wanted);
}
