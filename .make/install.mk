# `make install` and `make uninstall`, with PREFIX and DESTDIR; `make dist`; `make deb`; `make docs`.

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*HOTVIEW_VERSION "\(.*\)"/\1/p' src/base/version.h)
INTO = "$(DESTDIR)$(PREFIX)"

MANUAL := share/man/man1/hotview.1
BASH_COMPLETION := share/bash-completion/completions/hotview
ZSH_COMPLETION := share/zsh/site-functions/_hotview

install-generated = install -D -m 644 /dev/null $(INTO)/$2 && $(BUILD)/hotview --generate $1 >$(INTO)/$2

# In the folders that they have here, so that their links hold.
DOCUMENTS := $(wildcard docs/*.md docs/guides/*.md examples/* screenshots/*)

.PHONY: install uninstall dist deb docs

docs: all
	$(BUILD)/hotview --generate markdown >docs/reference.md

install:
	+@$(SUBMAKE) -s static-if-possible
	install -D -m 755 $(BUILD)/hotview $(INTO)/bin/hotview
	install -D -m 644 src/include/hotview.h $(INTO)/include/hotview.h
	$(call install-generated,man,$(MANUAL))
	$(call install-generated,bash,$(BASH_COMPLETION))
	$(call install-generated,zsh,$(ZSH_COMPLETION))
	@for file in README.md $(DOCUMENTS); do \
		install -D -m 644 "$$file" $(INTO)/share/doc/hotview/"$$file" || exit; done
	@for program in $(BUILD)/static/hotview*; do \
		[ ! -f "$$program" ] || install -D -m 755 -t $(INTO)/lib/hotview "$$program" || exit; done

uninstall:
	rm -f $(addprefix $(INTO)/,bin/hotview include/hotview.h $(MANUAL) $(BASH_COMPLETION) $(ZSH_COMPLETION))
	rm -rf $(INTO)/lib/hotview $(INTO)/share/doc/hotview

# Without git, so that a tarball can be made from a tarball.
dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/hotview-$(VERSION).tar.gz --sort=name --owner=0 --group=0 --numeric-owner \
		--exclude=__pycache__ --transform='s,^,hotview-$(VERSION)/,S' \
		$(wildcard Makefile README.md .clang-* .gitignore .ci .make collect docs examples screenshots src tests ui)

deb:
	@.make/packages.sh install build dpkg-dev
	@rm -rf $(BUILD)/deb
	+@$(SUBMAKE) -s static
	+@$(SUBMAKE) -s install DESTDIR=$(BUILD)/deb/root PREFIX=/usr \
		ZSH_COMPLETION=share/zsh/vendor-completions/_hotview
	@.make/deb.sh $(BUILD)/deb $(VERSION)
