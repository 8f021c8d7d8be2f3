# Releases: static against musl, through zig's C++ compiler. See docs/releases.md.
ARCHES ?= x86_64 aarch64
# For each architecture: zig's target and flags, and Docker's platform.
target_x86_64 := x86_64-linux-musl
target_aarch64 := aarch64-linux-musl
target_armv7 := arm-linux-musleabihf -mcpu=generic+v7a+vfp3d16-neon-d32
target_i686 := x86-linux-musl -mcpu=i686
target_riscv64 := riscv64-linux-musl
target_ppc64le := powerpc64le-linux-musl
target_s390x := s390x-linux-musl
platform_x86_64 := amd64
platform_aarch64 := arm64
platform_armv7 := arm/v7
platform_i686 := 386
platform_of = $(or $(platform_$(1)),$(1))
docker_name_of = $(firstword $(subst /, ,$(call platform_of,$(1))))
$(foreach arch,$(ARCHES),$(if $(target_$(arch)),,$(error ARCHES has $(arch), which is none of \
  $(sort $(patsubst target_%,%,$(filter target_%,$(.VARIABLES)))))))

DIST := $(BUILD)/dist
THIRD_PARTY := $(BUILD)/third-party
ZIG_VERSION := 0.15.2
ZIG ?= $(or $(shell command -v zig),$(abspath $(BUILD))/toolchain/bin/zig)
SOURCE_DATE_EPOCH ?= $(or $(shell git log -1 --format=%ct 2>/dev/null),0)
export SOURCE_DATE_EPOCH
release_of = $(BUILD)/release/$(1)/senary

.PHONY: dist image deb dist-packages
dist-packages:
	@src/build/need-packages $(BUILD_PACKAGES) xz-utils

$(abspath $(BUILD))/toolchain/bin/zig:
	@[ $(INSTALL_PACKAGES) = yes ] && command -v micromamba >/dev/null || { echo "A release needs zig $(ZIG_VERSION): put" \
	  "it on PATH or set ZIG. With micromamba and INSTALL_PACKAGES=yes, it is fetched from conda-forge." >&2; exit 1; }
	@echo "Installing zig $(ZIG_VERSION) from conda-forge in $(BUILD)/toolchain"
	@micromamba create -y -q -p $(abspath $(BUILD))/toolchain -c conda-forge zig=$(ZIG_VERSION) >/dev/null

# Debian's binaries are for glibc, so three libraries are compiled again. The headers are set apart from glibc's.
$(THIRD_PARTY)/ready: src/build/cap-ng-config.h src/build/md-config.h src/build/yaml-config.h | dist-packages
	@rm -rf $(@D) && mkdir -p $(@D)/include $(@D)/cap-ng $(@D)/md $(@D)/yaml
	@src/build/debian-source libcap-ng-dev $(@D)/download
	@src/build/debian-source libmd-dev $(@D)/download
	@src/build/debian-source libyaml-dev $(@D)/download
	@tar -xf $(@D)/download/libyaml_*.orig.tar.*z -C $(@D)/yaml --strip-components=1
	@tar -xf $(@D)/download/libmd_*.orig.tar.*z -C $(@D)/md --strip-components=1
	@tar -xf $(@D)/download/libcap-ng_*.orig.tar.*z -C $(@D)/cap-ng --strip-components=1
	@ln -s $(addprefix /usr/include/,catch2 fmt nlohmann cap-ng.h sha2.h yaml.h) $(@D)/include
	@cp $< $(@D)/cap-ng/config.h
	@cp src/build/md-config.h $(@D)/md/config.h
	@cp src/build/yaml-config.h $(@D)/yaml/config.h
	@touch $@

# $(call release_make,ARCH) runs this Makefile again with the cross compiler. zig turns a plain -Oz into -Os.
# Linked with -Os, its memcpy would move one byte at a time. The macro picks the smaller of libc++'s two std::functions.
RELEASE_FLAGS := -Os -Xclang -Oz -fomit-frame-pointer -g0 -fno-sanitize=all
RELEASE_LINK_MODE := -static -O2
# For riscv64, zig's own libraries state their ABI in a form that link-time optimisation cannot merge with ours.
lto_for = $(if $(filter riscv64,$(1)),,-flto)
release_make = $(MAKE) BUILD=$(BUILD)/release/$(1) THIRD_PARTY=$(THIRD_PARTY) RELEASE_ARCH=$(1) ZIG=$(ZIG) \
  CXX='$(ZIG) c++ -target $(target_$(1))' CC='$(ZIG) cc -target $(target_$(1))' PCH_SUFFIX=pch TEST_HEADER_FLAGS= \
  CXXFLAGS='$(RELEASE_FLAGS) $(call lto_for,$(1)) -fpch-instantiate-templates -Xclang -fno-pch-timestamp -ffile-prefix-map=$(CURDIR)=.' \
  CPPFLAGS='-isystem $(THIRD_PARTY)/include -D_LIBCPP_ABI_OPTIMIZED_FUNCTION' LINK_MODE='$(RELEASE_LINK_MODE) -s' LDLIBS= STAND_INS= \
  DOWNLOADS=$(DOWNLOADS) EXECLINE=$(BUILD)/release/$(1)/execline EXECLINE_FLAGS='$(RELEASE_FLAGS) $(RELEASE_LINK_MODE) -Os'

ifndef RELEASE_ARCH
$(call release_of,%): $(THIRD_PARTY)/ready downloads FORCE | $(ZIG)
	@+$(call release_make,$*) all
else
# senary catches nothing, and the means to unwind would be a quarter of the executable.
CODE_FLAGS += -fno-exceptions -fno-rtti -fno-unwind-tables -fno-asynchronous-unwind-tables
# Nor does it print a fraction.
CODE_FLAGS += -DFMT_USE_FLOAT=0 -DFMT_USE_DOUBLE=0 -DFMT_USE_LONG_DOUBLE=0 -DFMT_USE_INT128=0
CODE_FLAGS += -Xclang -fmerge-functions -fno-threadsafe-statics -fno-c++-static-destructors
# Without exceptions, nlohmann-json would abort and say nothing.
CODE_FLAGS += -D'JSON_THROW_USER(error)=std::__libcpp_verbose_abort("senary: internal error in reading JSON\n")'

THIRD_PARTY_OBJECTS := $(addprefix $(BUILD)/obj/cap-ng/,cap-ng.o lookup_table.o) $(addprefix $(BUILD)/obj/md/,sha2.o sha256hl.o) \
  $(addprefix $(BUILD)/obj/yaml/,api.o parser.o reader.o scanner.o)

# Around a page fault, Linux maps 64 KiB of addresses, and the whole of each cached piece of the file that they touch. If
# addresses and file offsets agree in their low 16 bits, that is one piece and not two.
$(BUILD)/senary: LDFLAGS += -Wl,-z,max-page-size=65536

# libcap-ng has a constructor and a fork handler, which /init runs. So it goes ahead of INIT_CODE.
$(BUILD)/senary: LDFLAGS += $(BUILD)/obj/cap-ng/cap-ng.o

# As an archive, so that only what senary calls is linked.
$(BUILD)/third-party.a: $(THIRD_PARTY_OBJECTS)
	@rm -f $@ && $(ZIG) ar rcsD $@ $^
$(BUILD)/senary $(BUILD)/senary-sandbox $(BUILD)/tests: $(BUILD)/third-party.a

$(BUILD)/obj/md/%.o: $(THIRD_PARTY)/md/src/%.c
	@mkdir -p $(@D); echo "  CC $<"
	@$(CC) -w -I$(THIRD_PARTY)/md $(CPPFLAGS) $(CODE_FLAGS) $(CXXFLAGS) -c $< -o $@

$(BUILD)/obj/yaml/%.o: $(THIRD_PARTY)/yaml/src/%.c
	@mkdir -p $(@D); echo "  CC $<"
	@$(CC) -w -DHAVE_CONFIG_H -I$(THIRD_PARTY)/yaml $(CPPFLAGS) $(CODE_FLAGS) $(CXXFLAGS) -c $< -o $@

$(BUILD)/obj/cap-ng/%.o: $(THIRD_PARTY)/cap-ng/src/%.c
	@mkdir -p $(@D); echo "  CC $<"
	@$(CC) -w -I$(THIRD_PARTY)/cap-ng $(CODE_FLAGS) $(CXXFLAGS) -c $< -o $@
endif

# $(call pack,NAME,COMMANDS) packs what COMMANDS put in $$tree. Of directories, only senary's own get an entry, so
# unpacking changes no mode or owner of the system's, and replaces no link such as /bin.
define pack
	@echo "  TAR $(DIST)/$(1)"; mkdir -p $(DIST)
	@+set -e; tree=$$(mktemp -d); trap 'rm -rf "$$tree"' EXIT; umask 022; $(2); \
	  (cd "$$tree" && find . ! -type d -o -path './*senary*' -o -path './command' -o -path './package*' \
	    -o -path './etc/s6-overlay*') | LC_ALL=C sort | \
	  tar -C "$$tree" --no-recursion -T - --format=gnu --owner=0 --group=0 --numeric-owner --mode=u+rw,go=u-w \
	    --mtime=@$(SOURCE_DATE_EPOCH) -I 'xz -T1' -cf $(DIST)/$(1)
endef
# $(call staged_release,TARGET,DOCUMENTS[,EXECLINE_LICENSE]). With && in place of ;, set -e would overlook a failure.
staged_release = $(MAKE) -s $(1) EXECUTABLE=$< EXECLINE=$(<D)/execline -o $< -o $<-sandbox DESTDIR="$$tree" PREFIX=; \
  src/build/notices $(ZIG) "$$tree/usr/share/doc/$(2)" $(3)

$(DIST)/senary-$(VERSION)-clients-%.tar.xz: $(call release_of,%)
	$(call pack,$(@F),$(call staged_release,install-clients,senary))

$(DIST)/senary-$(VERSION)-sandbox-%.tar.xz: $(call release_of,%)
	$(call pack,$(@F),$(call staged_release,install-sandbox-programs,senary-sandbox,$(<D)/execline/LICENSE))

# The names are the same for every architecture.
$(DIST)/senary-$(VERSION)-symlinks.tar.xz: $(call release_of,$(firstword $(ARCHES)))
	$(call pack,$(@F),$(MAKE) -s install-symlinks EXECLINE=$(<D)/execline DESTDIR="$$tree" PREFIX=)

$(DIST)/senary-$(VERSION)-hermes.tar.xz: FORCE | dist-packages
	$(call pack,$(@F),$(MAKE) -s install-hermes DESTDIR="$$tree" PREFIX=)

# What the LGPL asks for: all that it takes to link senary again with a changed libcap-ng.
$(DIST)/senary-$(VERSION)-source.tar.xz: $(THIRD_PARTY)/ready downloads FORCE
	$(call pack,$(@F),to=$$tree/senary-$(VERSION); mkdir -p "$$to/libcap-ng" "$$to/downloads"; \
	  cp $(SKALIBS_TARBALL) $(EXECLINE_TARBALL) "$$to/downloads"; \
	  cp -R Makefile *.md LICENSE .ci .github .clang-* src include tests docs s6-rc.d cont-init.d "$$to"; \
	  cp $(THIRD_PARTY)/download/libcap-ng_* "$$to/libcap-ng")

$(DIST)/senary-$(VERSION)-%.tar.xz: $(call release_of,%)
	$(call pack,$(@F),$(call staged_release,install-runtime,senary,$(<D)/execline/LICENSE))

tarball_of = senary-$(VERSION)-$(1).tar.xz
tarballs_for = $(foreach kind,$(1) clients-$(1) sandbox-$(1),$(call tarball_of,$(kind)))
TARBALLS = $(foreach arch,$(ARCHES),$(call tarballs_for,$(arch))) \
  $(foreach kind,symlinks hermes source,$(call tarball_of,$(kind)))
RENAMED_ARCHES = $(foreach arch,$(ARCHES),$(if $(platform_$(arch)),$(arch)))
RENAMED_TARBALLS = $(foreach arch,$(RENAMED_ARCHES),$(call tarballs_for,$(call docker_name_of,$(arch))))
IMAGE := senary-$(VERSION)-image.tar

image: $(DIST)/$(IMAGE)
$(DIST)/$(IMAGE): $(foreach arch,$(ARCHES),$(DIST)/$(call tarball_of,$(arch)))
	@echo "  TAR $@"
	@src/build/make-image $@ $(VERSION) $(foreach arch,$(ARCHES),$(call platform_of,$(arch))=$(DIST)/$(call tarball_of,$(arch)))

# Docker's names are copies, since a link in a build context is not followed out of it.
.PRECIOUS: $(call release_of,%)
dist: $(addprefix $(DIST)/,$(TARBALLS) $(IMAGE))
	@cd $(DIST) && $(foreach arch,$(RENAMED_ARCHES),for kind in '' clients- sandbox-; do \
	  cp $(call tarball_of,$${kind}$(arch)) $(call tarball_of,$${kind}$(call docker_name_of,$(arch))) || exit; done &&) \
	  sha256sum $(TARBALLS) $(RENAMED_TARBALLS) $(IMAGE) >SHA256SUMS

deb: $(EXECUTABLE) $(EXECLINE)/execline $(MANUALS)
	@+MAKE='$(MAKE)' src/build/make-deb $(VERSION) $(DIST) $(EXECLINE)/LICENSE
