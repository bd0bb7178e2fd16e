# Each target first installs what it lacks. docs/development.md describes them.
BUILD ?= build
CONFIGURE = cmake -S . -B $(BUILD) --log-level=WARNING $(if $(wildcard $(BUILD)/CMakeCache.txt),,-G Ninja)
COMPILE = cmake --build $(BUILD) --parallel $(shell nproc)
CTEST = ctest --test-dir $(BUILD) --output-on-failure --no-tests=error --parallel 3

.PHONY: build package test sanitize fuzz demo demo-stop bench soak lint format clean configure-tests

build:
	@hack/packages.sh build
	$(CONFIGURE)
	$(COMPILE) --target kubefed

package: build
	@hack/packages.sh package
	cpack --config $(BUILD)/CPackConfig.cmake

configure-tests:
	@hack/packages.sh build clusters test
	@hack/tools.sh install
	$(CONFIGURE) -DKUBEFED_TESTS=ON $(CMAKE_FLAGS)

test: configure-tests
	$(COMPILE)
	$(CTEST)

sanitize: override BUILD := $(BUILD)/sanitize
sanitize: override CMAKE_FLAGS += -DCMAKE_BUILD_TYPE=Debug -DKUBEFED_SANITIZE=ON
sanitize: configure-tests
	$(COMPILE) --target unit_tests crud_test
	SEEDS=25 $(CTEST) --label-regex 'unit|crud'

FUZZ_SECONDS ?= 60
fuzz: override BUILD := $(BUILD)/fuzz
fuzz:
	@hack/packages.sh build fuzz
	$(CONFIGURE) -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_BUILD_TYPE=Debug -DKUBEFED_SANITIZE=ON -DKUBEFED_FUZZ=ON
	$(COMPILE) --target fuzzers
	@hack/fuzz.sh $(BUILD) $(FUZZ_SECONDS)

demo: build
	@hack/packages.sh clusters
	@hack/tools.sh install
	@hack/demo.sh start $(BUILD)/bin

demo-stop:
	@hack/demo.sh stop $(BUILD)/bin

bench soak: configure-tests
	$(COMPILE) --target $@
	$(BUILD)/bin/$@ $(ARGS)

lint:
	@hack/packages.sh build test lint
	@hack/lint.py $(FILES)

format:
	@hack/packages.sh lint
	git ls-files -zco --exclude-standard '*.h' '*.cpp' | xargs -0 clang-format-22 -i

clean:
	rm -rf $(BUILD)
