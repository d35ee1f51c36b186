/* What pcap-record prints in place of recording. Each returns the exit status. */
#pragma once

#include "record/events/request.h"

/* The events whose names contain a glob, or whose kind it names. */
int list_events(const char *glob);

int list_attributes(const struct pp_requests *requests);
