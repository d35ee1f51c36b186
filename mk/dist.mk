# `make dist` packs the sources, and `make deb` the built tools, into $(DIST_DIR).

DIST_DIR ?= $(BUILD)
DEB_MAINTAINER ?= The perfpipe authors

# In a checkout, files that git does not know stay out.
list_sources = { test -e .git && git ls-files -z; } || \
	find . \( -path './build*' -o -name .git \) -prune -o ! -type d -printf '%P\0'

.PHONY: dist deb

dist: TARBALL = $(DIST_DIR)/perfpipe-$(VERSION).tar.gz
dist:
	@mkdir -p '$(DIST_DIR)'
	@{ $(list_sources); } | LC_ALL=C sort -z | tar -c -I 'gzip -9n' -f '$(TARBALL)' --owner=0 --group=0 \
		--numeric-owner --mode=a+rX,go-w --transform='s,^,perfpipe-$(VERSION)/,S' --null -T -
	@echo '$(TARBALL)'

deb: all
	@root=$$(mktemp -d) && trap 'rm -rf "$$root"' EXIT && mkdir -p '$(DIST_DIR)' && \
		$(MAKE) -s -f Makefile install DESTDIR="$$root" PREFIX=/usr && \
		scripts/make-deb "$$root" $(VERSION) '$(DEB_MAINTAINER)' '$(DIST_DIR)'
