/* The rule by which options match a function's name. */
#include "../support/unit.h"

#include "stream/function_name.h"

static void clones_scopes_and_arguments_may_be_left_out(void)
{
	CHECK(pp_name_matches("work", "work.constprop.0", NULL));
	CHECK(pp_name_matches("work", "work.isra.0.cold", ""));
	CHECK(pp_name_matches("work", "app::work<int>", "_ZN3app4workIiEEvv"));
	CHECK(pp_name_matches("app::work", "_ZN3app4workEi.part.0", NULL));
	CHECK(pp_name_matches("wo*", "work", NULL));
	CHECK(pp_name_matches("Shop.total", "Shop.total_271", "camlShop__total_271"));
	CHECK(pp_name_matches("main.(*T).run", "main.(*T).run.abi0", NULL));
}

static void other_functions_do_not_match(void)
{
	CHECK(!pp_name_matches("work", "network", NULL));
	CHECK(!pp_name_matches("work", "work_2", NULL));
	CHECK(!pp_name_matches("work", "work::helper", NULL));
	CHECK(!pp_name_matches("work", "work@plt", NULL));
	CHECK(!pp_name_matches("main", "main.colder", NULL));
	CHECK(!pp_name_matches("::work", "app::work", NULL));
	CHECK(!pp_name_matches("work.cold", "work", NULL));
}

static void parameters_pick_an_overload(void)
{
	CHECK(pp_name_matches("work", "work(int) const", NULL));
	CHECK(pp_name_matches("work(int)", "work", "_Z4worki"));
	CHECK(pp_name_matches("_Z4worki", "work(int)", "_Z4worki"));
	CHECK(!pp_name_matches("work(int)", "work(double)", "_Z4workd"));
	CHECK(pp_name_matches("F::operator()", "F::operator()(int)", NULL));
	CHECK(pp_name_matches("operator()", "F::operator()", NULL));
}

static void shared_code_answers_to_each_name(void)
{
	CHECK(pp_name_matches("f", "f or g", NULL));
	CHECK(pp_name_matches("g", "f or g", NULL));
	CHECK(!pp_name_matches("h", "f or g", NULL));
}

int main(void)
{
	RUN(clones_scopes_and_arguments_may_be_left_out);
	RUN(other_functions_do_not_match);
	RUN(parameters_pick_an_overload);
	RUN(shared_code_answers_to_each_name);
}
