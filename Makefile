# A thin layer over CMake. Every target sets up what it needs; see docs/development.md.

TOOLCHAIN ?= $(or $(realpath .toolchain),$(CURDIR)/.toolchain)
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
OPTIMISE ?= -O2
PREFIX ?= /usr/local

export PATH := $(TOOLCHAIN)/bin:$(PATH)
export CCACHE_BASEDIR := $(CURDIR)

.PHONY: toolchain install package manifests test-promtool
.PHONY: build all test lint format clean
.DEFAULT_GOAL := build

$(TOOLCHAIN)/environment.yml: environment.yml
	scripts/make-environment.sh $(TOOLCHAIN) environment.yml

toolchain: $(TOOLCHAIN)/environment.yml

$(BUILD)/build.ninja: $(TOOLCHAIN)/environment.yml
	cmake -S . -B $(BUILD) -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=$(TOOLCHAIN) \
	  -DCMAKE_CXX_COMPILER=$(TOOLCHAIN)/bin/g++ -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
	  -DCMAKE_LINKER_TYPE=MOLD -DCMAKE_CXX_FLAGS_RELEASE="$(OPTIMISE) -DNDEBUG" $(CMAKE_FLAGS)

build: $(BUILD)/build.ninja
	cmake --build $(BUILD) -j $(JOBS) --target ebbway

all: $(BUILD)/build.ninja
	cmake --build $(BUILD) -j $(JOBS)

test: all
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error -E '^Promtool' $(CTEST_FLAGS)

# Apart from `test`, because conda-forge has no promtool: it must be on PATH.
test-promtool: all
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error -R '^Promtool'

install: build
	cmake --install $(BUILD) --strip --prefix $(PREFIX)

package: build
	cpack --config $(BUILD)/CPackConfig.cmake -B dist
	rm -rf dist/_CPack_Packages

manifests: toolchain
	scripts/render-manifests.sh deploy

lint: $(BUILD)/build.ninja
	scripts/lint.sh $(BUILD) $(JOBS)

format: $(TOOLCHAIN)/environment.yml
	scripts/lint.sh --format

clean:
	rm -rf build build-* dist
