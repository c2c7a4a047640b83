# make        formats, lints and tests every module
# make build  builds bin/oneloop
# make dist   builds oneloop for every system into dist/; choose some with TARGETS='linux/amd64'
# make bench  compares oneloop with its peers; pass flags as ARGS='-rounds 3'
# make platforms  runs the core tests for Windows under wine, with the demo, and for arm64 under qemu

MODULES := . e2e loadtest/peers
TARGETS := $(foreach os,linux darwin windows,$(os)/amd64 $(os)/arm64)
SHA256 = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

LINT_VERSION := 2.12.2
LINT_HOME := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/oneloop/golangci-lint-$(LINT_VERSION)
# A golangci-lint on PATH is used if it is the pinned version.
LINT_ON_PATH := $(filter $(LINT_VERSION),$(shell golangci-lint version --short 2>/dev/null))
LINT := $(if $(LINT_ON_PATH),$(shell command -v golangci-lint),$(LINT_HOME)/bin/golangci-lint)

.PHONY: all fmt lint test build dist bench platforms
.NOTPARALLEL:

all: fmt lint test

fmt:
	gofmt -w .

lint: $(LINT)
	for m in $(MODULES); do (cd $$m && $(LINT) run ./...) || exit; done

# The tests in e2e build programs, whose changes the test cache does not see.
test:
	for m in $(filter-out e2e,$(MODULES)); do go -C $$m test -race ./... || exit; done
	go -C e2e test -race -count=1 ./...

build:
	go build -o bin/ ./cmd/oneloop

# One folder a target, so that the program is called oneloop on each.
dist:
	rm -rf dist
	for t in $(TARGETS); do \
	  CGO_ENABLED=0 GOOS=$${t%/*} GOARCH=$${t#*/} \
	  go build -trimpath -ldflags='-s -w' -o dist/$${t%/*}-$${t#*/}/ ./cmd/oneloop || exit; \
	done
	cp LICENSE dist/
	cd dist && $(SHA256) */oneloop* >SHA256SUMS

bench:
	go -C loadtest/peers run . $(ARGS)

platforms:
	status=0; for p in windows arm64; do .ci/platforms/run $$p || status=1; done; exit $$status

# conda-forge's build saves compiling the linter, which takes minutes.
$(LINT_HOME)/bin/golangci-lint:
	{ command -v micromamba >/dev/null && \
	  micromamba create -q -y -p $(LINT_HOME) -c conda-forge golangci-lint=$(LINT_VERSION); } || \
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
