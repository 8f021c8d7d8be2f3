# Installation. Every link is relative, so a tree works wherever it is unpacked.
ROOT = $(DESTDIR)$(PREFIX)
SHORT_NAMES := svc svstat svscanctl setuidgid
# On PATH, these two would shadow the system's.
PROGRAMS := $(subst _,-,$(filter-out init halt,$(PROGRAM_FILES)))

# $(call install_tree,SOURCE,TARGET) copies a directory with plain modes, whatever the checkout's umask.
define install_tree
	@(cd $(1) && find . -type f) | while read -r file; do \
	  if [ -x "$(1)/$$file" ]; then mode=755; else mode=644; fi; \
	  (umask 022 && install -D -m $$mode "$(1)/$$file" "$(2)/$$file") || exit; done
endef

.PHONY: install install-clients install-hermes
install-clients: $(EXECUTABLE)
	@umask 022 && mkdir -p "$(ROOT)/command" "$(ROOT)/usr/bin"
	@install -m 755 $(EXECUTABLE) "$(ROOT)/command/senary"
	@for name in $(SHORT_NAMES); do ln -sfn senary "$(ROOT)/command/$$name" || exit; done
	@ln -sfn ../../command/senary "$(ROOT)/usr/bin/senary"
	$(call install_tree,src/image/gateway,$(ROOT)/etc/senary/gateway)

install: install-clients
	@for name in $(PROGRAMS); do ln -sfn senary "$(ROOT)/command/$$name" || exit; done
	@ln -sfn command/senary "$(ROOT)/init"
	@ln -sfn ../../command/with-contenv "$(ROOT)/usr/bin/with-contenv"
	@umask 022 && mkdir -p "$(ROOT)/package/admin/s6"
	@ln -sfn ../../../command "$(ROOT)/package/admin/s6/command"

install-hermes:
	$(call install_tree,s6-rc.d,$(ROOT)/etc/s6-overlay/s6-rc.d)
	$(call install_tree,cont-init.d,$(ROOT)/etc/cont-init.d)
	$(call install_tree,src/image/hermes,$(ROOT)/opt/hermes)
