# build, test, lint, fuzz, docs, assembly and soak need no toolchain but Go. bench and lint-peers need Python; lint-js and test-js need Node.
LINTER := .cache/bin/golangci-lint

.PHONY: assembly build test test-servers on-servers-suite on-servers-rest test-brokers test-cluster race lint lint-peers lint-js test-js test-console fuzz docs bench bench-live bench-remote soak dist test-packaging

build:
	CGO_ENABLED=0 go build -o weir ./cmd/weir

test:
	go test ./...

# By default the engine, state, servers and connectors, but few of the steps and codecs. RACE=./... takes twice as long.
RACE ?= . $(addprefix ./internal/,engine state journal cluster server/... storage/... codec/parquet step/join step/lookup \
	connector/files connector/filesink connector/folder connector/follow connector/http connector/live connector/mqtt connector/conformance)
race:
	GORACE=atexit_sleep_ms=0 go test -race -short -vet=off $(RACE)

$(LINTER): tools/go.mod tools/go.sum
	cd tools && go build -o ../$@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint

lint: $(LINTER)
	$(LINTER) run

lint-peers:
	python3 -m venv .cache/lint
	.cache/lint/bin/pip install --quiet --requirement tools/requirements.txt
	.cache/lint/bin/ruff check --config tools/ruff.toml .
	git ls-files 'bench/*.py' | xargs -n 1 .cache/lint/bin/mypy --strict --ignore-missing-imports --cache-dir .cache/mypy

tools/node_modules: tools/package.json
	cd tools && npm install --no-package-lock --no-audit --no-fund && touch node_modules

lint-js: tools/node_modules
	tools/node_modules/.bin/eslint --no-warn-ignored --config tools/eslint.config.js $$(git ls-files 'bench/*.js' 'examples/streamdaq-*/*.js' 'internal/js/*.js' 'internal/server/*.js' 'internal/step/script/*.js' tools/eslint.config.js)
	tools/node_modules/.bin/tsc --project tools/tsconfig.json
	tools/node_modules/.bin/tsc --project tools/tsconfig.console.json

# Compares scripts with Node, and the built-in moment with the package.
test-js: tools/node_modules
	WEIR_TEST_NODE=1 NODE_PATH=$(CURDIR)/tools/node_modules go test -run 'SameAs(Node|ThePackage)' ./internal/js/... ./internal/step/script

# Drives the console in a browser.
CHROMIUM ?= chromium
test-console:
	WEIR_TEST_BROWSER=$(CHROMIUM) go test -count=1 -run '^TestConsole' ./internal/server

FUZZTIME ?= 30s
fuzz:
	git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) "./$$(dirname "$$file")" || exit; \
	done

docs:
	UPDATE=1 go test ./internal/reference

bench: build
	go run ./bench $(BENCH)

assembly:
	cd tools && for package in record codec/csv cpu journal; do \
		go run ./asm -out ../internal/$$package/simd_amd64.s $$(basename $$package) || exit; \
	done

# The connectors against real Kafka, Mosquitto and PostgreSQL, and remote files on SeaweedFS, rclone and OpenSSH.
# Most of these tests wait, for a server or for their turn at one, so more run at once than there are cores.
SERVER_TESTS := go test -count=1 -timeout 15m -p 2 -parallel 12
test-servers:
	internal/servertest/with-storage internal/servertest/with-servers $(MAKE) -k -j 2 on-servers-suite on-servers-rest
on-servers-suite:
	$(SERVER_TESTS) ./internal/connector/conformance ./internal/connector/postgres ./internal/storage
on-servers-rest:
	$(SERVER_TESTS) -run '^Test(OnReal|Real)|^TestReleasedStateGoesOn$$/./^postgres' ./internal/server ./internal/cluster ./internal/compat

# The MQTT connectors against RabbitMQ and amqtt, and a test that waits a minute for Kafka.
test-brokers:
	internal/servertest/with-brokers $(SERVER_TESTS) -run 'RabbitMQ|AMQTT|Slowly' ./internal/connector/conformance

# Members that are killed, paused, added and wiped, on real Kafka; then the cluster's benchmarks.
test-cluster: build
	internal/servertest/with-servers sh -c 'go test -count=1 -v -run RealKafka ./internal/cluster && go run ./bench/live -jobs cluster,restore $(BENCH)'

bench-live: build
	internal/servertest/with-servers go run ./bench/live $(BENCH)

# Remote files at 20 ms of latency, beside rclone copy.
bench-remote: build
	internal/servertest/with-storage go run ./bench/remote $(BENCH)

# Twenty minutes of a live pipeline, whose memory, disk, goroutines and file handles must stay flat.
soak: build
	go run ./bench/soak $(SOAK)

# Needs GNU tools, zip and dpkg-deb. VERSION defaults to the commit's tag.
TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
dist:
	rm -rf dist
	packaging/dist $(TARGETS)

test-packaging:
	packaging/check
	cd tools && go build -o ../.cache/bin/ ./portable
	TARGETS="windows/amd64 darwin/arm64" .cache/bin/portable . ./cmd/weir
