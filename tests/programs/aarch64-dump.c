/* Without libc, for qemu-aarch64: writes its 33 registers and its stack from inside a signal
 * handler. */
#define NOINLINE __attribute__((noinline))

#ifdef __aarch64__
static volatile long sink;
static unsigned long registers[33];

static long call(long number, long a, long b, long c, long d)
{
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
			 x2 __asm__("x2") = c, x3 __asm__("x3") = d;

	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
	return x0;
}

/* A function with a frame record and no CFI, and the signal trampoline. */
__asm__(".text\n.type bare, %function\nbare: sub sp, sp, 48\nstp x29, x30, [sp]\nmov x29, sp\nbl middle\n.size bare, .-bare\n"
	"nop\n.type trampoline, %function\ntrampoline: mov x8, 139\nsvc 0\n.size trampoline, .-trampoline");
void bare(void);
void trampoline(void);

static unsigned long stack_top;

NOINLINE void leaf(void)
{
	__asm__ volatile("stp x29, x30, [%0, 232]\nmov x9, sp\nadr x10, .\nstp x9, x10, [%0, 248]"
			 :
			 : "r"(registers)
			 : "x9", "x10", "memory");
	call(64, 1, (long)registers, sizeof(registers), 0);
	call(64, 1, (long)registers[31], (long)(stack_top - registers[31]), 0);
}

NOINLINE void handler(int number)
{
	leaf();
	call(93, 0, number, 0, 0);
}

NOINLINE void middle(void)
{
	const long action[4] = { (long)handler, 0x04000000 /* SA_RESTORER */, (long)trampoline, 0 };

	call(134, 10, (long)action, 0, 8);
	sink = call(129, call(172, 0, 0, 0, 0), 10, 0, 0);
}

NOINLINE void outer(void)
{
	volatile char frame[200];

	frame[0] = 0;
	bare();
	sink = frame[0];
}

void _start(void)
{
	__asm__ volatile(".cfi_undefined x30");
	stack_top = (unsigned long)__builtin_frame_address(0) + 16;
	outer();
	sink = 0;
}
#endif
