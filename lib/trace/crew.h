/* Threads that share out a list of jobs. The caller is one of them, and waits for the rest. */
#pragma once

#include <pthread.h>
#include <stddef.h>

/* `member` is below the crew's size, and no two jobs that run at once have the same. */
typedef void pp_crew_job(void *context, size_t member, size_t job);

struct pp_crew;

/* Threads start when there is first work for them; if one cannot, the others do its share. */
struct pp_crew *pp_crew_create(size_t size);
void pp_crew_destroy(struct pp_crew *crew);

void pp_crew_run(struct pp_crew *crew, size_t jobs, pp_crew_job *work, void *context);

/* Takes a mutex that jobs share and hold only briefly. */
void pp_crew_lock(pthread_mutex_t *lock);

/* How many CPUs this process may use. */
size_t pp_usable_cpus(void);
