# On a tag vVERSION: run every check, build every architecture, and publish the files and the image.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    container:
      image: debian:12
      # The tests start containers of their own.
      options: --privileged --init
    steps:
      - name: Install what the Makefile starts from
        run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git make
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Check that the tag is the version
        run: |
          git config --global --add safe.directory "$PWD"
          grep -qxF "VERSION := ${GITHUB_REF_NAME#v}" Makefile
      - name: Run the checks of every change
        run: .ci/run
      - name: Build and test the architectures, and the source tarball
        run: make test-release test-source ARCHES='x86_64 aarch64 armv7 i686 riscv64 s390x' CXXFLAGS=-O0
      - name: Build the Debian package again, optimised, and add it to the checksums
        run: |
          make deb BUILD=build/optimised DIST=build/dist
          cd build/dist && sha256sum senary_*.deb >>SHA256SUMS
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: build/dist/
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - name: Check the files
        run: sha256sum -c SHA256SUMS
      - name: Publish the image
        run: |
          version=${GITHUB_REF_NAME#v}
          echo "$GH_TOKEN" | skopeo login --username "$GITHUB_ACTOR" --password-stdin ghcr.io
          skopeo copy --all "oci-archive:senary-$version-image.tar" "docker://ghcr.io/${GITHUB_REPOSITORY,,}:$version"
      - name: Publish the files
        run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes ./*
