/*
 * Waits in known ways, each in a function of its own.
 *
 *	kinds      one wait of each kind, which a function named end_* ends
 *	deadlock   two threads take two mutexes in opposite orders; a third waits for work
 *	reader     a thread waits for a read-write lock, and another for work
 *	ping N     two processes pass a byte back and forth; prints their voluntary switches
 *	twins      two callers with equal frames take turns in one deep call
 *	sockets    talks to itself over TCP on loopback; prints the two ports
 *	touch N    N threads touch 1000 pages each
 *	plugins    loads ./one.so and then ./two.so at one address, and calls nap() in each
 *	refused    has seccomp refuse getppid, and then calls that three times, in itself and in a
 *child fault      polls an array whose page is slow to come contend    threads compete for their
 *address space's lock calls N    makes N system calls; prints the nanoseconds that they took spin
 *computes for ever
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noinline))

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both;
static int pipe_ends[2], socket_ends[2], faults;
static volatile char *absent_page;
static volatile unsigned long sink;

static void check(long ok)
{
	if (!ok)
		abort();
}

static pthread_t start(void *(*function)(void *))
{
	pthread_t thread;

	check(pthread_create(&thread, NULL, function, NULL) == 0);
	return thread;
}

STEP void *await_pipe(void *unused)
{
	char byte;

	check(read(pipe_ends[0], &byte, 1) == 1);
	return unused;
}

STEP void *await_socket(void *unused)
{
	check(poll(&(struct pollfd){ socket_ends[0], POLLIN }, 1, -1) == 1);
	return unused;
}

STEP void *await_lock(void *unused)
{
	check(pthread_mutex_lock(&first) == 0);
	return unused;
}

STEP void *await_page(void *unused)
{
	sink += *absent_page;
	return unused;
}

STEP void await_sleep(void)
{
	check(usleep(300000) == 0);
}

STEP void await_child(void)
{
	if (!fork())
		_exit(usleep(100000));
	check(wait(NULL) > 0);
}

STEP void await_disk(void)
{
	const int fd = open("synced", O_WRONLY | O_CREAT, 0600);

	for (int i = 0; i < 5; i++)
		check(write(fd, "x", 1) == 1 && fsync(fd) == 0);
}

STEP void end_pipe(void)
{
	check(write(pipe_ends[1], "x", 1) == 1);
}

STEP void end_socket(void)
{
	check(write(socket_ends[1], "x", 1) == 1);
}

STEP void end_lock(void)
{
	check(pthread_mutex_unlock(&first) == 0);
}

STEP void end_page(struct uffdio_range range)
{
	check(ioctl(faults, UFFDIO_ZEROPAGE, &(struct uffdio_zeropage){ range }) == 0);
}

static struct uffdio_range withhold_page(void)
{
	const size_t page = (size_t)getpagesize();

	absent_page = mmap(NULL, page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	faults = (int)syscall(SYS_userfaultfd, 0);

	const struct uffdio_range range = { (size_t)absent_page, page };

	check(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }) == 0 &&
	      ioctl(faults, UFFDIO_REGISTER,
		    &(struct uffdio_register){ range, UFFDIO_REGISTER_MODE_MISSING }) == 0);
	return range;
}

static void kinds(void)
{
	const struct uffdio_range range = withhold_page();

	check(pipe(pipe_ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends) == 0);
	pthread_mutex_lock(&first);

	const pthread_t threads[] = { start(await_pipe), start(await_socket), start(await_lock),
				      start(await_page) };

	await_sleep();
	await_child();
	end_pipe();
	end_socket();
	end_lock();
	end_page(range);
	for (size_t i = 0; i < sizeof(threads) / sizeof(*threads); i++)
		pthread_join(threads[i], NULL);
	await_disk();
}

static void take_both(const char *name, pthread_mutex_t *one, pthread_mutex_t *other)
{
	prctl(PR_SET_NAME, name);
	pthread_mutex_lock(one);
	pthread_barrier_wait(&both);
	check(pthread_mutex_lock(other) == 0);
}

STEP void *credit(void *unused)
{
	take_both("credit", &first, &second);
	return unused;
}

STEP void *debit(void *unused)
{
	take_both("debit", &second, &first);
	return unused;
}

STEP void *await_work(void *unused)
{
	static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;

	prctl(PR_SET_NAME, "worker");
	pthread_mutex_lock(&queue);
	check(pthread_cond_wait(&filled, &queue) == 0);
	return unused;
}

STEP void *await_writer(void *lock)
{
	prctl(PR_SET_NAME, "reader");
	check(pthread_rwlock_rdlock(lock) == 0);
	return NULL;
}

static void reader(void)
{
	static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
	pthread_t thread;

	start(await_work);
	check(pthread_rwlock_wrlock(&lock) == 0 &&
	      pthread_create(&thread, NULL, await_writer, &lock) == 0);
	await_sleep();
	pthread_rwlock_unlock(&lock);
	pthread_join(thread, NULL);
}

static void deadlock(void)
{
	pthread_barrier_init(&both, NULL, 2);
	start(await_work);
	start(credit);
	pthread_join(start(debit), NULL);
}

STEP void await_byte(int fd)
{
	char byte;

	check(read(fd, &byte, 1) == 1);
}

static void ping(int count)
{
	int there[2], back[2];
	struct rusage own, child;

	check(pipe(there) == 0 && pipe(back) == 0);

	const pid_t pid = fork();

	for (int i = 0; i < count; i++) {
		if (!pid)
			await_byte(there[0]);
		check(write(pid ? there[1] : back[1], "x", 1) == 1);
		if (pid)
			await_byte(back[0]);
	}
	if (!pid)
		_exit(0);
	check(wait4(pid, NULL, 0, &child) == pid && getrusage(RUSAGE_SELF, &own) == 0);
	printf("%ld %ld\n", own.ru_nvcsw + child.ru_nvcsw, own.ru_nivcsw + child.ru_nivcsw);
}

/* Its frame hides the callers from anything that looks only near the top of the stack. */
STEP void deep(void)
{
	volatile char room[3000];

	for (size_t i = 0; i < sizeof(room); i++)
		room[i] = 0;
	sink += (unsigned long)getppid();
}

STEP void castor(void)
{
	deep();
	sink += 1;
}

STEP void pollux(void)
{
	deep();
	sink += 2;
}

static void twins(void)
{
	for (int i = 0; i < 30000; i++) {
		if (i % 3)
			castor();
		else
			pollux();
	}
}

static void sockets(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } }, client = { 0 };
	const int listener = socket(AF_INET, SOCK_STREAM, 0), own = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	check(bind(listener, (void *)&address, size) == 0 && listen(listener, 1) == 0 &&
	      getsockname(listener, (void *)&address, &size) == 0 &&
	      connect(own, (void *)&address, size) == 0 &&
	      accept(listener, (void *)&client, &size) >= 0 && send(own, "x", 1, 0) == 1);
	printf("%d %d\n", ntohs(address.sin_port), ntohs(client.sin_port));
}

STEP void *touch(void *unused)
{
	const size_t page = (size_t)getpagesize();
	char *memory =
		mmap(NULL, 1000 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	prctl(PR_SET_NAME, "toucher");
	madvise(memory, 1000 * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < 1000; i++)
		memory[i * page] = 1;
	return unused;
}

static void plugins(void)
{
	for (int i = 0; i < 2; i++) {
		void *plugin = dlopen(i ? "./two.so" : "./one.so", RTLD_NOW);
		void (*nap)(void) = (void (*)(void))dlsym(plugin, "nap");

		printf("%p\n", (void *)nap);
		nap();
		dlclose(plugin);
	}
}

STEP void *poll_page(void *unused)
{
	sink += (unsigned long)poll((struct pollfd *)absent_page, 1, 0);
	return unused;
}

static void fault(void)
{
	const struct uffdio_range range = withhold_page();
	const pthread_t thread = start(poll_page);
	struct uffd_msg message;

	check(read(faults, &message, sizeof(message)) > 0 && usleep(50000) == 0);
	end_page(range);
	pthread_join(thread, NULL);
}

static void refused(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, filter }) == 0 &&
	      fork() >= 0);
	for (int i = 0; i < 3; i++)
		check(syscall(SYS_getppid) == -1);
	wait(NULL);
}

static void *remap(void *unused)
{
	for (int i = 0; i < 50; i++)
		munmap(mmap(NULL, 4 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
			    -1, 0),
		       4 << 20);
	return unused;
}

static void contend(void)
{
	const pthread_t threads[] = { start(remap), start(remap), start(remap), start(remap) };

	for (size_t i = 0; i < sizeof(threads) / sizeof(*threads); i++)
		pthread_join(threads[i], NULL);
}

static void calls(int count)
{
	const int fd = open("/dev/null", O_WRONLY);
	struct timespec from, to;

	clock_gettime(CLOCK_MONOTONIC, &from);
	for (int i = 0; i < count; i++)
		check(write(fd, "x", 1) == 1);
	clock_gettime(CLOCK_MONOTONIC, &to);
	printf("%ld\n", (to.tv_sec - from.tv_sec) * 1000000000 + to.tv_nsec - from.tv_nsec);
}

int main(int argc, char **argv)
{
	const int count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;

	alarm(60);
	if (!strcmp(argv[1], "kinds"))
		kinds();
	if (!strcmp(argv[1], "deadlock"))
		deadlock();
	if (!strcmp(argv[1], "reader"))
		reader();
	if (!strcmp(argv[1], "ping"))
		ping(count);
	if (!strcmp(argv[1], "twins"))
		twins();
	if (!strcmp(argv[1], "sockets"))
		sockets();
	if (!strcmp(argv[1], "plugins"))
		plugins();
	if (!strcmp(argv[1], "refused"))
		refused();
	if (!strcmp(argv[1], "fault"))
		fault();
	if (!strcmp(argv[1], "contend"))
		contend();
	if (!strcmp(argv[1], "calls"))
		calls(count);
	for (int i = 0; !strcmp(argv[1], "touch") && i < count; i++)
		pthread_join(start(touch), NULL);
	while (!strcmp(argv[1], "spin"))
		sink++;
	return 0;
}
