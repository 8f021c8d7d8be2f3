# Installation. Every link is relative, so a tree works wherever it is unpacked.
ROOT = $(DESTDIR)$(PREFIX)
# An image keeps bin, share and lib under /usr; a relocated tree keeps them at its top.
USR = $(if $(PREFIX),$(ROOT),$(ROOT)/usr)
UP_FROM_BIN = $(if $(PREFIX),..,../..)
SHORT_NAMES := svc svstat svscanctl setuidgid
# On PATH, these two would shadow the system's.
PROGRAMS := $(subst _,-,$(filter-out init halt,$(PROGRAM_FILES)))
MANUALS := $(BUILD)/share/man/man1/senary.1
CLIENT_LAYERS := sys account protocol client

# $(call install_tree,SOURCE,TARGET[,SUFFIX]) copies a directory with plain modes, whatever the checkout's umask.
define install_tree
	@(cd $(1) && find . -type f) | while read -r file; do \
	  if [ -x "$(1)/$$file" ]; then mode=755; else mode=644; fi; \
	  (umask 022 && install -D -m $$mode "$(1)/$$file" "$(2)/$${file}$(3)") || exit; done
endef

# $(call install_manuals,SHARE)
define install_manuals
	$(call install_tree,$(1)/man,$(USR)/share/man,$(MAN_SUFFIX))
	$(call install_tree,$(1)/bash-completion,$(USR)/share/bash-completion)
	$(call install_tree,$(1)/zsh/site-functions,$(USR)/share/zsh/$(if $(PREFIX),site-functions,vendor-completions))
endef

$(BUILD)/manuals: $(call objects_of,src/build/manuals.cpp) $(LIBRARY_OBJECTS) $(SANDBOX_LIBRARY_OBJECTS)
	@echo "  LINK $@"
	@$(CXX) $(CXXFLAGS) $(LINK_MODE) -Wl,--gc-sections $(LDFLAGS) $^ $(LDLIBS) -o $@

$(MANUALS): $(BUILD)/manuals
	@rm -rf $(BUILD)/share $(BUILD)/sandbox-share && $< $(BUILD)/share $(BUILD)/sandbox-share

$(BUILD)/libsenary.a: $(foreach layer,$(CLIENT_LAYERS),$(filter $(BUILD)/obj/src/$(layer)/%,$(OBJECTS)))
	@rm -f $@ && $(AR) rcsD $@ $^

.PHONY: install install-runtime install-clients install-hermes install-manuals install-dev uninstall
.PHONY: install-sandbox install-sandbox-programs
install: install-runtime install-manuals

install-clients: $(EXECUTABLE)
	@umask 022 && mkdir -p "$(ROOT)/command" "$(USR)/bin"
	@install -m 755 $(EXECUTABLE) "$(ROOT)/command/senary"
	@for name in $(SHORT_NAMES); do ln -sfn senary "$(ROOT)/command/$$name" || exit; done
	@ln -sfn $(UP_FROM_BIN)/command/senary "$(USR)/bin/senary"
	$(call install_tree,src/image/gateway,$(ROOT)/etc/senary/gateway)

# All that an image needs.
install-runtime: install-clients
	@for name in $(PROGRAMS); do ln -sfn senary "$(ROOT)/command/$$name" || exit; done
	@ln -sfn command/senary "$(ROOT)/init"
	@ln -sfn $(UP_FROM_BIN)/command/with-contenv "$(USR)/bin/with-contenv"
	@umask 022 && mkdir -p "$(ROOT)/package/admin/s6"
	@ln -sfn ../../../command "$(ROOT)/package/admin/s6/command"

install-hermes:
	$(call install_tree,s6-rc.d,$(ROOT)/etc/s6-overlay/s6-rc.d)
	$(call install_tree,cont-init.d,$(ROOT)/etc/cont-init.d)
	$(call install_tree,src/image/hermes,$(ROOT)/opt/hermes)

install-manuals: $(MANUALS)
	$(call install_manuals,$(BUILD)/share)

install-sandbox: install-sandbox-programs $(MANUALS)
	$(call install_manuals,$(BUILD)/sandbox-share)

# --supervised mounts a senary of its own, so the host needs no /init or /command.
SUPERVISOR = $(USR)/lib/senary-sandbox/command
install-sandbox-programs: $(SANDBOX) $(EXECUTABLE)
	@umask 022 && mkdir -p "$(USR)/bin" "$(SUPERVISOR)"
	@install -m 755 $(SANDBOX) "$(USR)/bin/senary-sandbox"
	@install -m 755 $(EXECUTABLE) "$(SUPERVISOR)/senary"
	@for name in $(SHORT_NAMES) $(PROGRAMS); do ln -sfn senary "$(SUPERVISOR)/$$name" || exit; done

install-dev: $(BUILD)/libsenary.a
	@umask 022 && mkdir -p "$(USR)/lib/pkgconfig" "$(USR)/share/doc/senary" && \
	  for layer in $(CLIENT_LAYERS); do install -D -m 644 -t "$(USR)/include/senary/$$layer" include/senary/$$layer/*.hpp || exit; done && \
	  sed 's|@PREFIX@|$(or $(PREFIX),/usr)|; s|@VERSION@|$(VERSION)|' src/build/senary.pc.in >"$(USR)/lib/pkgconfig/senary.pc"
	@install -m 644 $< "$(USR)/lib"
	@install -m 644 docs/wait_for_service.cpp "$(USR)/share/doc/senary"

uninstall:
	@model=$$(mktemp -d) && trap 'rm -rf "$$model"' EXIT && \
	  $(MAKE) -s install install-hermes install-dev install-sandbox DESTDIR="$$model" && \
	  src/build/uninstall "$$model$(PREFIX)" "$(abspath $(ROOT)/.)"
