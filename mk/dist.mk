# `make dist` packs the sources, and `make deb` the built tools, into $(DIST_DIR).

DIST_DIR ?= $(BUILD)
DEB_MAINTAINER ?= The perfpipe authors
SOURCE_TREE := .ci .clang-format .clang-tidy .gitignore GNUmakefile LICENSE Makefile README.md \
	cmd deps docs formats lib man mk scripts tests

.PHONY: dist deb

# In a checkout, files that git does not know stay out.
dist:
	@mkdir -p '$(DIST_DIR)'
	@$(if $(wildcard .git),git ls-files -z,find $(SOURCE_TREE) ! -type d -print0) >'$(DIST_DIR)/dist-files'
	@LC_ALL=C sort -z '$(DIST_DIR)/dist-files' | tar -c -I 'gzip -9n' -f '$(DIST_DIR)/perfpipe-$(VERSION).tar.gz' \
		--owner=0 --group=0 --numeric-owner --mode=a+rX,go-w --transform='s,^,perfpipe-$(VERSION)/,S' --null -T -
	@rm '$(DIST_DIR)/dist-files' && echo '$(DIST_DIR)/perfpipe-$(VERSION).tar.gz'

deb: all
	@root=$$(mktemp -d) && trap 'rm -rf "$$root"' EXIT && mkdir -p '$(DIST_DIR)' && \
		$(MAKE) -s -f Makefile install DESTDIR="$$root" PREFIX=/usr && \
		scripts/make-deb "$$root" $(VERSION) '$(DEB_MAINTAINER)' '$(DIST_DIR)'
