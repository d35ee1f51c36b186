/* Where the data came from, by a PEBS record of a core that can write those into Intel PT. */
#pragma once

#include "base/compiler.h"

/*
 * The data source word of perf_event_open(2) for a record's "memory auxiliary info". `cpuid` is as
 * perf gives it, and `config` the event's. It says "not available" unless both are known to have
 * one.
 */
uint64_t pp_pebs_source(const char *cpuid, uint64_t config, uint64_t info);
