/* save-kcore PROC PREFIX: what pcap-record --kcore does, on a stand-in for /proc. */
#include "record/capture/kcore.h"

#include <stdio.h>

int main(int argc, char **argv)
{
	struct pp_error error = { "usage: save-kcore PROC PREFIX" };

	if (argc == 3 && pp_kcore_save(argv[1], argv[2], &error) == 0)
		return 0;
	fprintf(stderr, "%s\n", error.text);
	return 1;
}
