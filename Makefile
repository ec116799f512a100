# `make test` is all that a change needs to pass, with `make lint`. See docs/development.md.

TOOLS := $(CURDIR)/.tools
LINTER := $(TOOLS)/bin/golangci-lint-v2.15.0

.PHONY: build test tools lint bench soak contract dist test-install

build:
	go build -o route ./cmd/route

test: tools
	go test -race -count=1 -timeout 60m ./...

dist:
	sh scripts/dist.sh dist

test-install: tools
	CI=true go test ./e2e -count=1 -timeout 60m -run '^TestPackage' -packages

bench: tools
	@sh scripts/bench.sh

soak:
	go test ./e2e -count=1 -v -timeout 20m -run '^TestSoak$$' -soak 10m

contract:
	RECORD_CONTRACT=1 go test -count=1 -run '^TestContract' . ./cmd/route ./e2e

tools: $(TOOLS)/installed

$(TOOLS)/installed: scripts/tools/install.sh scripts/tools/package-lock.json
	sh scripts/tools/install.sh
	touch $@

lint: $(LINTER) tools
	go vet ./...
	GOOS=darwin go vet ./...
	GOOS=windows go build ./...
	$(LINTER) run
	shellcheck .ci/run $$(git ls-files '*.sh')
	NODE_PATH=$(TOOLS)/node_modules $(TOOLS)/node_modules/.bin/eslint --config scripts/tools/eslint.config.cjs $$(git ls-files '*.js' '*.[cm]js')
	$(TOOLS)/node_modules/.bin/tsc --project scripts/tools

$(LINTER):
	GOBIN=$(TOOLS)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
	mv $(TOOLS)/bin/golangci-lint $@
