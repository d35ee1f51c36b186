/* What an input holds, as far as it decides the stages. */
#pragma once

#include <stdbool.h>

/* All zero needs no stage at all. */
struct contents {
	bool unknown;  /* it could not be looked at, and may be anything */
	bool trace;    /* undecoded */
	bool flow;     /* that trace gives every instruction */
	bool samples;  /* there are, or may be, records beside it */
	bool unpaired; /* its events are meant for rec-spans */
	bool spans;    /* or have been paired already */
	bool unnamed;
};

/* Adds what the start of a file tells, or that of standard input for "-". It consumes nothing. */
void contents_add_file(struct contents *contents, const char *path);

/* Adds what pcap-record will make of its option --event. */
void contents_add_events(struct contents *contents, const char *events);
