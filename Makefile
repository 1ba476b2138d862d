# The README's commands. CMake does the building; each target here first installs the packages that it needs.
#
#   make             build/ingot and the library
#   make demo        download a small chat model and ask it a question
#   make package     build/ingot_*.deb
#   make test        the C tests, then the tests of the program
#   make test-sanitized
#                    the quick ones and the parsers' property tests, under ASan and UBSan
#   make fuzz        libFuzzer on each parser, for ten minutes
#   make test-neon   the CPU's ops for Arm, in an emulator
#   make test-gpu    the CUDA back end on this machine's GPU, beside PyTorch
#   make gpu-kit     build/gpu-kit, with which a GPU machine without a network does the same
#   make lint        formatting and static checks, on C and Python
#   make clean

MODEL := HuggingFaceTB/SmolLM2-135M-Instruct
WERROR ?= OFF
JOBS ?= $(shell nproc)
FUZZ_TARGETS ?= gguf safetensors tokenizer template schema elf descriptors requests replies
FUZZ_SECONDS ?= 600
INGOT_TEST_DATA ?= $(CURDIR)/../shared/data
export INGOT_TEST_DATA

BUILD_PACKAGES := gcc libc6-dev cmake pkg-config gcc-riscv64-unknown-elf binutils-riscv64-unknown-elf \
                  libjansson-dev libpcre2-dev libutf8proc-dev libxxhash-dev libcurl4-openssl-dev libedit-dev \
                  libmicrohttpd-dev libssl-dev ca-certificates
DEB_PACKAGES := dpkg-dev file
# Ubuntu has Chromium only as a snap, so there the chat page's tests skip.
BROWSER_PACKAGES := $(if $(shell grep -sx ID=debian /etc/os-release),chromium chromium-driver)
TEST_PACKAGES := libcmocka-dev python3-venv groff-base $(DEB_PACKAGES) $(BROWSER_PACKAGES)
NEON_PACKAGES := gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user libxxhash-dev cmake
FUZZ_PACKAGES := clang libclang-rt-dev llvm
LINT_PACKAGES := clang-format clang-tidy

CMAKE_BUILD := MAKEFLAGS=--no-print-directory cmake --build build --parallel $(JOBS)
PYTHON := build/venv/bin/python
# The emulated GPU needs NVIDIA's header.
UNBUILT = $(if $(wildcard build/emulated-gpu),,! -path '*/emulator/*')
C_FOLDERS := include src tests bench tools examples

# $(call build,ON|OFF): with or without the tests.
define build
cmake -S . -B build --log-level=WARNING -DINGOT_TESTS=$(1) -DINGOT_WERROR=$(WERROR)
$(CMAKE_BUILD)
endef

.PHONY: all demo package test test-build test-sanitized test-neon test-gpu gpu-kit fuzz sanitizer-tools lint lint-tools clean
.NOTPARALLEL:

all:
	@tools/install-packages $(BUILD_PACKAGES)
	$(call build,OFF)

demo: all
	build/ingot run $(MODEL) -p "What is the capital of France?"

package: all
	@tools/install-packages $(DEB_PACKAGES)
	umask 022 && cpack --config build/CPackConfig.cmake

test-build:
	@tools/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	$(call build,ON)

test: export INGOT := $(CURDIR)/build/ingot
test: test-build build/venv/tests.installed
	build/ingot pull $(MODEL) >build/test-model
	INGOT_TEST_MODEL="$$(cat build/test-model)" ctest --test-dir build --parallel $(JOBS) --output-on-failure --no-tests=error
	@grep -i skip build/Testing/Temporary/LastTest.log | awk '!seen[$$0]++'
	INGOT_TEST_MODEL="$$(cat build/test-model)" $(PYTHON) -m pytest --numprocesses $(JOBS) --dist loadfile

# $(call build_sanitized,FOLDER,TARGET,OPTIONS)
define build_sanitized
cmake -S . -B $(1) --log-level=WARNING -DCMAKE_BUILD_TYPE=Debug -DINGOT_CUDA=OFF \
    -DINGOT_SANITIZERS=address,undefined,float-cast-overflow $(3)
MAKEFLAGS=--no-print-directory cmake --build $(1) --parallel $(JOBS) --target $(2)
endef

sanitizer-tools:
	@tools/install-packages $(BUILD_PACKAGES) libcmocka-dev python3-venv

test-sanitized: sanitizer-tools build/venv/tests.installed
	$(call build_sanitized,build/sanitized,quick_tests,-DCMAKE_C_FLAGS_DEBUG=-g1)
	ctest --test-dir build/sanitized -L quick --parallel $(JOBS) --output-on-failure --no-tests=error
	INGOT=build/sanitized/ingot $(PYTHON) -m pytest tests/fuzz

fuzz: sanitizer-tools build/venv/tests.installed
	@tools/install-packages $(FUZZ_PACKAGES)
	$(call build_sanitized,build/fuzz,fuzz_targets,-DCMAKE_C_FLAGS_DEBUG="-g1 -O1" -DCMAKE_C_COMPILER=clang -DINGOT_FUZZ=ON)
	$(PYTHON) tests/fuzz/seeds.py build/fuzz
	printf '%s\n' $(FUZZ_TARGETS) | xargs -P $(JOBS) -I TARGET tests/fuzz/run build/fuzz TARGET $(FUZZ_SECONDS)

test-neon:
	@tools/install-packages $(NEON_PACKAGES)
	cmake -S tests/ops/neon -B build/neon --log-level=WARNING
	MAKEFLAGS=--no-print-directory cmake --build build/neon --parallel $(JOBS)
	qemu-aarch64 -cpu neoverse-n1 build/neon/test_neon

gpu-kit: test-build build/venv/tests.installed
	@tools/install-packages patchelf
	tools/make-gpu-kit build build/gpu-kit

test-gpu: gpu-kit
	python3 bench/gpu_check.py

# Before the build is configured, which looks for clang-tidy.
lint-tools:
	@tools/install-packages $(LINT_PACKAGES)

# clang-tidy reads the build's flags and generated headers. Device kernels have other flags, and a target of their own.
lint: lint-tools test-build build/venv/tests.installed build/venv/.ci.installed
	find $(C_FOLDERS) -name '*.[ch]' | xargs clang-format --dry-run --Werror
	find $(C_FOLDERS) -name '*.c' ! -path '*/kernels/*' ! -path '*/neon/*' $(UNBUILT) -o -path 'src/cpu/*.c' ! -name neon.c | xargs -n 1 -P $(JOBS) \
	    clang-tidy -p build --quiet --extra-arg=-Wno-unknown-warning-option --extra-arg=-fno-caret-diagnostics
	$(CMAKE_BUILD) --target tidy_kernels
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	find tools bench -name '*.py' | xargs -r $(PYTHON) -m mypy

build/venv/%.installed: %/requirements.txt
	@echo "Installing the Python packages in $< into build/venv"
	test -x $(PYTHON) || python3 -m venv build/venv
	$(PYTHON) -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@

clean:
	rm -rf build
