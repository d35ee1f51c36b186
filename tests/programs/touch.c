/* Faults in every page of one global array, and a quarter as many of another. */
enum {
	PAGE = 4096
};

volatile char big_array[400 * PAGE] __attribute__((aligned(PAGE)));
volatile char small_array[100 * PAGE] __attribute__((aligned(PAGE)));

int main(void)
{
	for (unsigned long at = 0; at < sizeof(big_array); at += PAGE)
		big_array[at] = 1;
	for (unsigned long at = 0; at < sizeof(small_array); at += PAGE)
		small_array[at] = 1;
	return 0;
}
