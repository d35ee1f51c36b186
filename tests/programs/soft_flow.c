/* Each argument names something that makes a program hard to trace. */
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile long sink, zero;
static volatile sig_atomic_t ticks;
static sigjmp_buf escape;
static pthread_barrier_t barrier;
static char *page;

__attribute__((noinline)) static long fibonacci(long n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__attribute__((noinline)) static void descend(int depth, int jump)
{
	if (depth)
		descend(depth - 1, jump);
	else if (jump)
		siglongjmp(escape, 1);
	sink++;
}

static void calls(void)
{
	sink = fibonacci(17);
	descend(200, 0);
	if (!sigsetjmp(escape, 0))
		descend(10, 1);
}

static char *new_page(int protection)
{
	return mmap(NULL, 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void *work(void *size)
{
	prctl(PR_SET_NAME, "worker");
	pthread_barrier_wait(&barrier);
	sink = fibonacci((long)size);
	pthread_barrier_wait(&barrier);
	return NULL;
}

static void threads(void)
{
	pthread_t workers[3];

	pthread_barrier_init(&barrier, NULL, 3);
	for (long i = 0; i < 3; i++)
		pthread_create(&workers[i], NULL, work, (void *)(14 + i)); /* NOLINT */
	for (int i = 0; i < 3; i++)
		pthread_join(workers[i], NULL);
}

static void forks(void)
{
	const pid_t child = fork();

	sink = fibonacci(child ? 8 : 10);
	if (!child)
		_exit(0);
	waitpid(child, NULL, 0);
}

/* A signal that races with an exec must reach the old program or the new one. */
static void races(void)
{
	for (int i = 0; i < 20; i++) {
		const pid_t child = fork();
		int status;

		if (!child)
			execl("/proc/self/exe", "child", "sleeps", NULL);
		usleep(150 * i);
		kill(child, SIGTERM);
		if (waitpid(child, &status, 0) != child || status != SIGTERM)
			exit(1);
	}
}

/* Stops a child that is busy with system calls, and goes on working meanwhile. */
static void stops(void)
{
	const pid_t child = fork();

	while (!child) /* NOLINT(bugprone-infinite-loop) */
		getppid();
	for (int i = 0; i < 60; i++) {
		usleep(200);
		kill(child, SIGSTOP);
		waitpid(child, NULL, WUNTRACED);
		kill(child, SIGCONT);
	}
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

/* Copies ./vdso.so into memory of no file, as later QEMUs do with theirs, and calls its entry. */
static void vdso(void)
{
	char *page = new_page(PROT_READ | PROT_WRITE | PROT_EXEC);

	if (read(open("vdso.so", O_RDONLY), page, 4096) > 0)
		((void (*)(void))(page + ((const Elf64_Ehdr *)page)->e_entry))();
}

static void sleeps(void)
{
	sleep(20);
}

/* The two libraries take the same addresses in turn. */
static void libraries(void)
{
	for (int i = 0; i < 3; i++) {
		void *library = dlopen(i % 2 ? "./second.so" : "./first.so", RTLD_NOW);

		sink = ((int (*)(int))dlsym(library, "entry"))(20);
		dlclose(library);
	}
}

static void tick(int number)
{
	(void)number;
	ticks++;
}

static void signals(void)
{
	long (*volatile indirect)(long) = fibonacci;

	signal(SIGALRM, tick);
	raise(SIGALRM);
	while (ticks < 40) {
		const int before = ticks;

		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 300 }, NULL);
		while (ticks == before)
			sink = indirect(4);
	}
}

static void leave(int number)
{
	siglongjmp(escape, number);
}

static void repair(int number)
{
	(void)number;
	mprotect(page, 4096, PROT_READ | PROT_WRITE);
}

static void store_in_block(void)
{
	__asm__ volatile("nop; incq %0; nop; movb $1, (%1); nop; incq %0; nop"
			 : "+m"(sink)
			 : "r"(page));
}

static void handle(int number, void (*handler)(int))
{
	sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
}

static void faults(void)
{
	static char stack[1 << 16];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	page = new_page(PROT_NONE);
	handle(SIGSEGV, leave);
	handle(SIGFPE, leave);
	handle(SIGILL, leave);
	if (!sigsetjmp(escape, 1))
		sink = sink / zero + sink;
	if (!sigsetjmp(escape, 1))
		__asm__ volatile("nop; ud2");
	if (!sigsetjmp(escape, 1))
		__asm__ volatile("nop; call *(%0)" : : "r"(page));
	if (!sigsetjmp(escape, 1))
		__asm__ volatile("nop; call *%0" : : "r"(0x1000L));
	/* Loops without a conditional branch, until the stack runs into the page or the pointer
	 * does. */
	page = (char *)mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(page, 4096, PROT_NONE);
	if (!sigsetjmp(escape, 1))
		__asm__ volatile("mov %0, %%rsp; 1: nop; call 1b" : : "r"(page + 4096 + 800));
	for (int turns = 0; turns < 40; turns += 1 + turns)
		if (!sigsetjmp(escape, 1))
			__asm__ volatile("1: dec %0; movb $0, (%0); jmp 1b"
					 :
					 : "r"(page + 4096 + turns));
	handle(SIGSEGV, repair);
	store_in_block();
}

static void crash(void)
{
	page = new_page(PROT_NONE);
	store_in_block();
}

static void killed(void)
{
	closefrom(0);
	sink = fibonacci(10);
	kill(getpid(), SIGKILL);
}

__asm__(".text; .balign 4096\n"
	"patchable: nop; nop; nop; nop; nop; ret; .balign 4096");
void patchable(void);

/* 2, 4, 3 and thrice 4 instructions of no file; then a function that is patched, and restored. */
static void generated(void)
{
	static const char *const versions[] = { "\x31\xc0\xc3", "\x90\x90\x90\xc3",
						"\xeb\x01\xcc\x90\xc3" };
	char *code = new_page(PROT_READ | PROT_WRITE | PROT_EXEC);
	char *volatile text = (char *)patchable;

	for (int i = 0; i < 3; i++) {
		memcpy(code, versions[i], strlen(versions[i]));
		((void (*)(void))code)();
	}
	/* A call, whose return address is in another block. */
	memcpy(code, "\xe8\x02\x00\x00\x00\x90\xc3\xc3", 9);
	for (int i = 0; i < 3; i++)
		((void (*)(void))code)();
	mprotect(text, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
	for (int i = 0; i < 3; i++) {
		patchable();
		text[1] = i ? '\x90' : '\xeb';
		text[2] = i ? '\x90' : '\x01';
	}
	clock_gettime(CLOCK_MONOTONIC, &(struct timespec){ 0 });
}

/* Four instructions: nop; a store that turns the next two NOPs into one; that one; ret. */
static void overwrites(void)
{
	static const char bytes[] = "\x90\xc6\x05\x00\x00\x00\x00\x66\x90\x90\xc3";

	((void (*)(void))memcpy(new_page(PROT_READ | PROT_WRITE | PROT_EXEC), bytes,
				sizeof(bytes)))();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} parts[] = {
		{ "calls", calls },         { "threads", threads },
		{ "forks", forks },         { "libraries", libraries },
		{ "signals", signals },     { "faults", faults },
		{ "crash", crash },         { "killed", killed },
		{ "generated", generated }, { "overwrites", overwrites },
		{ "races", races },         { "stops", stops },
		{ "vdso", vdso },           { "sleeps", sleeps },
	};

	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "exec"))
			execv("/proc/self/exe", argv + i);
		for (size_t k = 0; k < sizeof(parts) / sizeof(parts[0]); k++)
			if (!strcmp(argv[i], parts[k].name))
				parts[k].run();
	}
	return 0;
}
