# `make install` and `make uninstall`, under $(DESTDIR)$(PREFIX).

PREFIX ?= /usr/local
DESTINATION = '$(DESTDIR)$(PREFIX)'
DOCUMENTS := README.md $(wildcard docs/*.md docs/*.svg formats/*.md examples/*.c)
COMPLETIONS := share/bash-completion/completions

.PHONY: install uninstall

install: all
	install -D -m 755 -t $(DESTINATION)/bin $(PROGRAMS)
	install -D -m 644 -t $(DESTINATION)/lib/perfpipe $(SOFT_PT_PLUGIN)
	test ! -e $(SOFT_PT_DIRECTORY)/qemu-x86_64 || { \
		install -m 755 -t $(DESTINATION)/lib/perfpipe $(SOFT_PT_DIRECTORY)/qemu-x86_64 && \
		install -m 644 -t $(DESTINATION)/lib/perfpipe $(SOFT_PT_DIRECTORY)/qemu-copyright; }
	install -D -m 644 -t $(DESTINATION)/share/man/man1 man/*.1
	install -D -m 644 -t $(DESTINATION)/lib $(BUILD)/lib/libperfpipe.a
	install -D -m 644 -t $(DESTINATION)/lib/pkgconfig $(BUILD)/lib/perfpipe.pc
	install -D -m 644 -t $(DESTINATION)/include lib/perfpipe.h
	install -D -m 644 -t $(DESTINATION)/share/man/man3 man/*.3
	install -D -m 644 -t $(DESTINATION)/share/man/man7 man/*.7
	for page in $(DOCUMENTS); do install -D -m 644 $$page $(DESTINATION)/share/doc/perfpipe/$$page || exit; done
	install -D -m 644 scripts/completion.bash $(DESTINATION)/$(COMPLETIONS)/perfpipe
	for tool in $(filter-out perfpipe,$(TOOLS)); do ln -sf perfpipe $(DESTINATION)/$(COMPLETIONS)/$$tool || exit; done

uninstall:
	rm -f $(addprefix $(DESTINATION)/bin/,$(TOOLS))
	rm -f $(addprefix $(DESTINATION)/share/man/man1/,$(notdir $(wildcard man/*.1)))
	rm -f $(addprefix $(DESTINATION)/share/man/man7/,$(notdir $(wildcard man/*.7)))
	rm -f $(addprefix $(DESTINATION)/$(COMPLETIONS)/,$(TOOLS))
	rm -f $(addprefix $(DESTINATION)/,lib/libperfpipe.a lib/pkgconfig/perfpipe.pc include/perfpipe.h share/man/man3/libperfpipe.3)
	rm -rf $(DESTINATION)/lib/perfpipe $(DESTINATION)/share/doc/perfpipe
