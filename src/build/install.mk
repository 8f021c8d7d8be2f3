# Installation. Every link is relative, so a tree with a PREFIX works wherever it is unpacked.
ROOT = $(DESTDIR)$(PREFIX)
# An image keeps bin, share and lib under /usr; a relocated tree keeps them at its top.
USR = $(if $(PREFIX),$(ROOT),$(ROOT)/usr)
UP_FROM_BIN = $(if $(PREFIX),..,../..)
SHORT_NAMES := svc svstat svscanctl setuidgid
# On PATH, these three would shadow the system's.
PROGRAMS := $(subst _,-,$(filter-out init halt shutdown,$(PROGRAM_FILES)))
# What s6-overlay itself links from /usr/bin, and its packages, whose programs scripts call by path.
OVERLAY_HELPERS = $(filter with-% printcontenv logutil-%,$(PROGRAMS))
OVERLAY_PACKAGES := execline s6 s6-overlay s6-overlay-helpers s6-portable-utils s6-rc
# Dockerfiles copy into /package/admin/s6-overlay-VERSION, and then use the files through the name without a version.
OVERLAY_VERSIONS := 3.1.5.0 3.1.6.0 3.1.6.1 3.1.6.2 3.2.0.0 3.2.0.1 3.2.0.2 3.2.0.3 3.2.1.0 3.2.2.0 3.2.3.0 3.2.3.1 3.2.3.2
MANUALS := $(BUILD)/share/man/man1/senary.1
CLIENT_LAYERS := sys account protocol container client
# The library that the manual shows: this header, and those that it includes.
LIBRARY_HEADER := include/senary/client/waiting.hpp

# $(call link_all,TARGET,DIRECTORY,NAMES). In TARGET, $$name is the link's own name.
link_all = for name in $(3); do ln -sfn "$(1)" "$(2)/$$name" || exit; done

# $(call link_commands,DIRECTORY,NAMES). Each link leads through a second one, which keeps the name if the first is renamed.
link_commands = umask 022 && mkdir -p "$(1)/.names" && $(call link_all,../senary,$(1)/.names,$(2)) && \
  $(call link_all,.names/$$name,$(1),$(2))

# $(call write_script,NAME,PATH). See include/senary/container/command_script.hpp.
write_script = rm -f "$(2)" && printf '$(HASH)!/command/senary --as=%s\nexec /command/senary %s "$$@"\n' $(1) $(1) >"$(2)" && \
  chmod 755 "$(2)"
HASH := \#

# $(call install_commands,DIRECTORY,DOCUMENTS) adds the links and execline to a directory that holds senary.
define install_commands
	@$(call link_commands,$(1),$(PROGRAMS))
	@install -m 755 $(EXECLINE)/execline "$(1)/execline"
	@$(call link_all,execline,$(1),$$(cat $(EXECLINE)/programs))
	@umask 022 && install -D -m 644 $(EXECLINE)/LICENSE "$(2)/LICENSE.execline"
endef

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

$(BUILD)/manuals: $(call objects_of,src/build/manuals.cpp $(STAND_INS)) $(LIBRARY_OBJECTS) $(SANDBOX_LIBRARY_OBJECTS)
	@echo "  LINK $@"
	@$(CXX) $(CXXFLAGS) $(LINK_MODE) -Wl,--gc-sections $(LDFLAGS) $^ $(LDLIBS) -o $@

$(MANUALS): $(BUILD)/manuals
	@rm -rf $(BUILD)/share $(BUILD)/sandbox-share && $< $(BUILD)/share $(BUILD)/sandbox-share

$(BUILD)/libsenary.a: $(filter $(addprefix $(BUILD)/obj/src/,$(CLIENT_LAYERS:=/%)),$(OBJECTS))
	@rm -f $@ && $(AR) qcsD $@ $^

.PHONY: install install-runtime install-clients install-hermes install-manuals install-dev uninstall
.PHONY: install-programs install-symlinks install-sandbox install-sandbox-programs
install: install-runtime install-manuals

install-clients: $(EXECUTABLE)
	@umask 022 && mkdir -p "$(ROOT)/command" "$(USR)/bin"
	@install -m 755 $(EXECUTABLE) "$(ROOT)/command/senary"
	@$(call link_commands,$(ROOT)/command,$(SHORT_NAMES))
	@ln -sfn $(UP_FROM_BIN)/command/senary "$(USR)/bin/senary"
	$(call install_tree,src/image/gateway,$(ROOT)/etc/senary/gateway)

install-programs: install-clients $(EXECLINE)/execline
	$(call install_commands,$(ROOT)/command,$(USR)/share/doc/senary)
	@ln -sfn ../senary "$(ROOT)/command/.names/init" && ln -sfn command/.names/init "$(ROOT)/init"

# All that an image needs. A tree with a PREFIX is on a host, so it gets no setuid helper and nothing for a Dockerfile.
install-runtime: install-programs $(if $(PREFIX),,$(SUEXEC))
	@$(call link_all,$(UP_FROM_BIN)/command/$$name,$(USR)/bin,$(OVERLAY_HELPERS))
	@umask 022 && for name in $(OVERLAY_PACKAGES); do mkdir -p "$(ROOT)/package/admin/$$name" && \
	  ln -sfn ../../../command "$(ROOT)/package/admin/$$name/command" || exit; done
ifeq ($(PREFIX),)
	@$(call write_script,init,$(ROOT)/init)
	@for name in $(OVERLAY_HELPERS); do $(call write_script,$$name,$(ROOT)/command/$$name) || exit; done
	@ln -sfn execline "$(ROOT)/package/admin/execline-$(EXECLINE_VERSION)"
	@for name in $(addprefix s6-overlay-,$(OVERLAY_VERSIONS)); do [ -e "$(ROOT)/package/admin/$$name" ] || \
	  ln -sfn s6-overlay "$(ROOT)/package/admin/$$name" || exit; done
	@umask 022 && for name in base top; do \
	  mkdir -p "$(ROOT)/package/admin/s6-overlay/etc/s6-rc/sources/$$name/contents.d" || exit; done
	@umask 022 && for name in $(foreach place,s6-rc.d user-bundles.d,$(place)/user $(place)/user2); do \
	  mkdir -p "$(ROOT)/etc/s6-overlay/$$name/contents.d" && echo bundle >"$(ROOT)/etc/s6-overlay/$$name/type" || exit; done
	@install -m 4755 $(SUEXEC) "$(ROOT)/command/s6-overlay-suexec"
endif

# The short names are left out: s6-overlay has none, and they would replace the programs of daemontools or busybox.
# Some systems have their own cd, umask and wait, which are kept.
install-symlinks: $(EXECLINE)/execline
	@umask 022 && mkdir -p "$(USR)/bin"
	@for name in $(PROGRAMS) $(if $(PREFIX),,s6-overlay-suexec) execline $$(cat $(EXECLINE)/programs); do \
	  link="$(USR)/bin/$$name" target="$(UP_FROM_BIN)/command/$$name"; \
	  if [ ! -e "$$link" ] && [ ! -L "$$link" ]; then ln -s "$$target" "$$link" || exit; \
	  elif [ "$$(readlink "$$link")" != "$$target" ]; then echo "Keeping $$link, which is not senary's"; fi; done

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
install-sandbox-programs: $(SANDBOX) $(EXECUTABLE) $(EXECLINE)/execline
	@umask 022 && mkdir -p "$(USR)/bin" "$(SUPERVISOR)"
	@install -m 755 $(SANDBOX) "$(USR)/bin/senary-sandbox"
	@install -m 644 src/image/sandbox-hosts "$(USR)/lib/senary-sandbox/hosts"
	@install -m 755 $(EXECUTABLE) "$(SUPERVISOR)/senary"
	@$(call link_commands,$(SUPERVISOR),$(SHORT_NAMES))
	$(call install_commands,$(SUPERVISOR),$(USR)/share/doc/senary-sandbox)

install-dev: $(BUILD)/libsenary.a
	@umask 022 && mkdir -p "$(USR)/lib/pkgconfig" "$(USR)/share/doc/senary" && \
	  for header in $$($(CXX) $(COMPILE_FLAGS) -MM -x c++ $(LIBRARY_HEADER) | grep -o 'include/senary/[^ ]*'); do \
	    install -D -m 644 $$header "$(USR)/$$header" || exit; done && \
	  sed 's|@PREFIX@|$(or $(PREFIX),/usr)|; s|@VERSION@|$(VERSION)|' src/build/senary.pc.in >"$(USR)/lib/pkgconfig/senary.pc"
	@install -m 644 $< "$(USR)/lib"
	@install -m 644 docs/wait_for_service.cpp "$(USR)/share/doc/senary"

uninstall:
	@model=$$(mktemp -d) && trap 'rm -rf "$$model"' EXIT && \
	  $(MAKE) -s install install-symlinks install-hermes install-dev install-sandbox DESTDIR="$$model" && \
	  src/build/uninstall "$$model$(PREFIX)" "$(abspath $(ROOT)/.)"
