# `make bench` measures the release beside its peers. See docs/performance.md.
BENCH := $(abspath $(BUILD))/bench
NATIVE_RELEASE := $(call release_of,$(shell uname -m))

.PHONY: bench
bench: $(NATIVE_RELEASE) $(BENCH)/probe $(BENCH)/supervisord/unpacked
	@src/build/need-packages s6 execline runit tini gosu runc busybox-static procps time python3 python3-pkg-resources
	@rm -rf $(BENCH)/senary
	@$(MAKE) -s install-runtime EXECUTABLE=$< -o $< DESTDIR=$(BENCH)/senary PREFIX=
	@OVERLAY='$(OVERLAY)' NITRO='$(NITRO)' DINIT='$(DINIT)' SUPERVISORD=$(BENCH)/supervisord ROUNDS='$(ROUNDS)' \
	  tests/bench/run $(BENCH)/senary $(BENCH)/probe $(ONLY)

# It is not installed, since Debian would start it.
$(BENCH)/supervisord/unpacked: tests/unpack-debian
	@$< $(@D) supervisor && touch $@

$(BENCH)/probe: tests/bench/probe.cpp | $(ZIG)
	@mkdir -p $(@D); echo "  CXX $<"
	@$(ZIG) c++ -target $$(uname -m)-linux-musl -std=c++20 $(WARNINGS) -Os -g0 -flto -fno-sanitize=all -fno-exceptions \
	  -static -s $< -o $@
