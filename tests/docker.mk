# `make test-docker` runs the sandbox's scenarios on Debian's Docker, which it unpacks here and does not install.
DOCKER_TREE := $(abspath $(BUILD))/docker

.PHONY: test-docker
test-docker: $(BUILD)/tests stage $(DOCKER_TREE)/unpacked
	@[ "$$(id -u)" = 0 ] || { echo 'test-docker needs root' >&2; exit 1; }
	@SENARY_TEST_DOCKER=$(DOCKER_TREE) SENARY_TEST_DOCKER_DAEMON=$(abspath tests/docker/daemon) \
	  tests/run $(BUILD)/tests $(STAGE) '$(or $(ONLY),[sandbox][root])'

# From Debian 13 on, the client is a package of its own.
$(DOCKER_TREE)/unpacked: tests/unpack-debian
	@$< $(@D) docker.io containerd runc tini $$(apt-cache depends docker.io | grep -o ' docker-cli$$') && touch $@
