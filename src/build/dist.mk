# Releases: static against musl, through zig's C++ compiler. See docs/releases.md.
ARCHES ?= x86_64 aarch64
DIST := $(BUILD)/dist
THIRD_PARTY := $(BUILD)/third-party
ZIG_VERSION := 0.15.2
ZIG ?= $(or $(shell command -v zig),$(abspath $(BUILD))/toolchain/bin/zig)
SOURCE_DATE_EPOCH ?= $(or $(shell git log -1 --format=%ct 2>/dev/null),0)
export SOURCE_DATE_EPOCH
release_of = $(BUILD)/release/$(1)/senary

.PHONY: dist deb dist-packages
dist-packages:
	@src/build/need-packages $(BUILD_PACKAGES) xz-utils

$(abspath $(BUILD))/toolchain/bin/zig:
	@command -v micromamba >/dev/null || { echo "A release needs zig $(ZIG_VERSION): put it on PATH, set ZIG, or" \
	  "install micromamba so that it can be fetched from conda-forge." >&2; exit 1; }
	@echo "Installing zig $(ZIG_VERSION) from conda-forge in $(BUILD)/toolchain"
	@micromamba create -y -q -p $(abspath $(BUILD))/toolchain -c conda-forge zig=$(ZIG_VERSION) >/dev/null

# Debian's binaries are for glibc, so two libraries are compiled again. The headers are set apart from glibc's.
# Boost loses a constructor that asks for the kernel's version at every start, to choose how it would copy files.
$(THIRD_PARTY)/ready: | dist-packages
	@rm -rf $(@D) && mkdir -p $(@D)/include $(@D)/boost $(@D)/cap-ng
	@src/build/debian-source libcap-ng-dev $(@D)/download
	@src/build/debian-source $$(dpkg -S /usr/include/boost/version.hpp | cut -d: -f1) $(@D)/download
	@tar -xf $(@D)/download/libcap-ng_*.orig.tar.*z -C $(@D)/cap-ng --strip-components=1
	@tar -xf $(@D)/download/boost*.orig.tar.*z -C $(@D)/boost --strip-components=4 --wildcards '*/libs/filesystem/src'
	@sed -i 's/^const copy_file_data_init;/;/' $(@D)/boost/operations.cpp
	@ln -s $(addprefix /usr/include/,boost catch2 fmt nlohmann cap-ng.h) $(@D)/include
	@printf '#define %s 1\n' _GNU_SOURCE HAVE_PTHREAD_H HAVE_SYSCALL_H HAVE_LINUX_SECUREBITS_H HAVE_SYS_XATTR_H \
	  HAVE_LINUX_MAGIC_H >$(@D)/cap-ng/config.h
	@touch $@

# $(call release_make,ARCH) runs this Makefile again with the cross compiler. zig turns a plain -Oz into -Os.
# Linked with -Os, its memcpy would move one byte at a time.
release_make = $(MAKE) BUILD=$(BUILD)/release/$(1) THIRD_PARTY=$(THIRD_PARTY) RELEASE_ARCH=$(1) ZIG=$(ZIG) \
  CXX='$(ZIG) c++ -target $(1)-linux-musl' PCH_SUFFIX=pch TEST_HEADER_FLAGS= LINK_MODE='-static -s -O2' LDLIBS= \
  CXXFLAGS='-Os -Xclang -Oz -flto -fomit-frame-pointer -g0 -fno-sanitize=all -fpch-instantiate-templates \
    -Xclang -fno-pch-timestamp -ffile-prefix-map=$(CURDIR)=.' \
  CPPFLAGS='-isystem $(THIRD_PARTY)/include'

ifndef RELEASE_ARCH
$(call release_of,%): $(THIRD_PARTY)/ready FORCE | $(ZIG)
	@+$(call release_make,$*) $@ $@-sandbox
else
# senary catches nothing, and the means to unwind would be a quarter of the executable.
CODE_FLAGS += -fno-exceptions -fno-rtti -fno-unwind-tables -fno-asynchronous-unwind-tables
# Nor does it print a fraction.
CODE_FLAGS += -DFMT_USE_FLOAT=0 -DFMT_USE_DOUBLE=0 -DFMT_USE_LONG_DOUBLE=0 -DFMT_USE_INT128=0
CODE_FLAGS += -Xclang -fmerge-functions -fno-threadsafe-statics

THIRD_PARTY_OBJECTS := $(addprefix $(BUILD)/obj/cap-ng/,cap-ng.o lookup_table.o) \
  $(patsubst $(THIRD_PARTY)/%.cpp,$(BUILD)/obj/%.o,$(sort $(wildcard $(THIRD_PARTY)/boost/*.cpp)))

# As an archive, so that only what senary calls is linked.
$(BUILD)/third-party.a: $(THIRD_PARTY_OBJECTS)
	@rm -f $@ && $(ZIG) ar rcsD $@ $^
$(BUILD)/senary $(BUILD)/senary-sandbox $(BUILD)/tests: $(BUILD)/third-party.a
$(BUILD)/senary $(BUILD)/senary-sandbox: $(call objects_of,src/build/no_demangler.cpp)

$(BUILD)/obj/boost/%.o: $(THIRD_PARTY)/boost/%.cpp
	@mkdir -p $(@D); echo "  CXX $<"
	@$(CXX) -std=c++17 -w $(CPPFLAGS) $(CODE_FLAGS) $(CXXFLAGS) -fexceptions -frtti -DBOOST_FILESYSTEM_STATIC_LINK -c $< -o $@

# libcap-ng sets itself up on first use too, so its constructor would only add system calls to every start.
$(BUILD)/obj/cap-ng/%.o: $(THIRD_PARTY)/cap-ng/src/%.c
	@mkdir -p $(@D); echo "  CC $<"
	@$(ZIG) cc -target $(RELEASE_ARCH)-linux-musl -w -I$(THIRD_PARTY)/cap-ng -Dconstructor=unused \
	  $(CODE_FLAGS) $(CXXFLAGS) -c $< -o $@
endif

# $(call pack,NAME,COMMANDS) packs what COMMANDS put in $$tree. Of directories, only senary's own get an entry, so
# unpacking changes no mode or owner of the system's, and replaces no link such as /bin.
define pack
	@echo "  TAR $(DIST)/$(1)"; mkdir -p $(DIST)
	@+set -e; tree=$$(mktemp -d); trap 'rm -rf "$$tree"' EXIT; umask 022; $(2); \
	  (cd "$$tree" && find . ! -type d -o -path './*senary*' -o -path './command' -o -path './package*') | LC_ALL=C sort | \
	  tar -C "$$tree" --no-recursion -T - --format=gnu --owner=0 --group=0 --numeric-owner --mode=u+rw,go=u-w \
	    --mtime=@$(SOURCE_DATE_EPOCH) -I 'xz -T1' -cf $(DIST)/$(1)
endef
staged_release = $(MAKE) -s $(1) EXECUTABLE=$< -o $< -o $<-sandbox DESTDIR="$$tree" PREFIX= && \
  src/build/notices $(ZIG) "$$tree/usr/share/doc/$(or $(2),senary)"

$(DIST)/senary-$(VERSION)-clients-%.tar.xz: $(call release_of,%)
	$(call pack,$(@F),$(call staged_release,install-clients))

$(DIST)/senary-$(VERSION)-sandbox-%.tar.xz: $(call release_of,%)
	$(call pack,$(@F),$(call staged_release,install-sandbox-programs,senary-sandbox))

$(DIST)/senary-$(VERSION)-hermes.tar.xz: FORCE | dist-packages
	$(call pack,$(@F),$(MAKE) -s install-hermes DESTDIR="$$tree" PREFIX=)

# What the LGPL asks for: all that it takes to link senary again with a changed libcap-ng.
$(DIST)/senary-$(VERSION)-source.tar.xz: $(THIRD_PARTY)/ready FORCE
	$(call pack,$(@F),to=$$tree/senary-$(VERSION); mkdir -p "$$to/libcap-ng"; \
	  cp -R Makefile README.md LICENSE .ci .clang-* src include tests docs s6-rc.d cont-init.d "$$to"; \
	  cp $(THIRD_PARTY)/download/libcap-ng_* "$$to/libcap-ng")

$(DIST)/senary-$(VERSION)-%.tar.xz: $(call release_of,%)
	$(call pack,$(@F),$(call staged_release,install-runtime))

TARBALLS = $(foreach kind,$(foreach arch,$(ARCHES),$(arch) clients-$(arch) sandbox-$(arch)) hermes source,senary-$(VERSION)-$(kind).tar.xz)
.PRECIOUS: $(call release_of,%)
dist: $(addprefix $(DIST)/,$(TARBALLS))
	@cd $(DIST) && sha256sum $(TARBALLS) >SHA256SUMS

deb: $(EXECUTABLE) $(EXECLINE)/execline $(MANUALS)
	@+MAKE='$(MAKE)' src/build/make-deb $(VERSION) $(DIST) $(EXECLINE)/LICENSE
