# `make dist` packs the committed sources, and `make deb` the built tools, into the build directory.

PACKAGE_ROOT := $(BUILD)/package
INSTALL_EXTRAS += install-completion

.PHONY: dist deb install-completion

install-completion:
	install -D -m 644 scripts/completion.bash '$(DESTDIR)$(PREFIX)/share/bash-completion/completions/perfpipe'
	for tool in $(TOOLS); do ln -sf perfpipe '$(DESTDIR)$(PREFIX)/share/bash-completion/completions/'$$tool; done

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=perfpipe-$(VERSION)/ -o $(BUILD)/perfpipe-$(VERSION).tar.gz HEAD

deb: all
	@rm -rf $(PACKAGE_ROOT)
	@$(MAKE) -s -f Makefile install DESTDIR='$(abspath $(PACKAGE_ROOT))' PREFIX=/usr
	@scripts/make-deb '$(abspath $(PACKAGE_ROOT))' $(VERSION) '$(abspath $(BUILD))'
