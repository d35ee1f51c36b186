# `make deps test` must look for libraries after installing them, and `make clean all` must not do
# both at once. So each goal gets a make of its own, in turn. The rules are in Makefile.

GOALS := $(or $(MAKECMDGOALS),all)

.NOTPARALLEL:
.PHONY: $(GOALS)

$(GOALS):
	@$(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc)) -f Makefile $@ \
		$(if $(filter deps,$@),DEPS_FOR='$(filter-out deps,$(GOALS))')
