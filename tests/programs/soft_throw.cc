// Throws through a few frames that have destructors.
static int destroyed;

struct Guard {
	~Guard()
	{
		destroyed++;
	}
};

static void descend(int depth)
{
	Guard guard;

	if (!depth)
		throw 7;
	descend(depth - 1);
}

int main()
{
	try {
		descend(3);
	} catch (int thrown) {
		return thrown + destroyed;
	}
}
