# Turns the output of scripts/bench.sh's benchmarks into the table of docs/speed.md.

/^cpu: / { cpu = substr($0, 6) }

/^Benchmark.*\t/ {
	name = substr($1, 10)
	sub(/-[0-9]+$/, "", name)
	# Of repeated runs, the fastest is the one that other work disturbed least.
	for (i = 3; i < NF; i += 2) if (!((name, $(i + 1)) in figures) || $i + 0 < figures[name, $(i + 1)]) figures[name, $(i + 1)] = $i + 0
}

function of(benchmark, unit) {
	if (!((benchmark, unit) in figures)) {
		print "no " unit " from Benchmark" benchmark >"/dev/stderr"
		exit 1
	}
	return figures[benchmark, unit]
}

function us(benchmark) { return of(benchmark, "ns/op") / 1e3 }

function row(work, result, goal) { print "| " work " | " result " | " goal " |" }

function server(benchmark) {
	return sprintf("%d a second, %.2f of `/health`; %d MB", of(benchmark, "recommend/s"), of(benchmark, "ratio"), of(benchmark, "peak-MB"))
}

function job(benchmark) { return sprintf("%.2f s, %.2f times bare", of(benchmark, "route-s"), of(benchmark, "ratio")) }

END {
	row("Work", "Result", "Goal")
	print "|---|---|---|"
	row("One decision with pairing, 10 / 100 / 500 / 5,000 models",
		sprintf("%.0f / %.0f / %.0f / %.0f µs", us("Decide/10_models"), us("Decide/100_models"), us("Decide/500_models"), us("Decide/5000_models")),
		"40 µs at 500")
	row("`/recommend`, 20 models, under wrk", server("ServerOnItsFirstDay"), "0.5 of `/health`")
	row("The same after a simulated year", server("ServerAfterAYear"), "as fast; under 50 MB")
	row("`route recommend --json`, warm", sprintf("%.1f ms, %.2f times `route version`", of("RecommendCommand", "recommend-ms"), of("RecommendCommand", "ratio")), "2 times")
	row("`route statusline`, a redraw / a new reading",
		sprintf("%.2f / %.2f times `route version`", us("StatusLine/redraw") / us("StatusLine/version"), us("StatusLine/new_reading") / us("StatusLine/version")),
		"2 times")
	row("Leases through one server, 32 clients, SQLite / Redis", sprintf("%d / %d a second", of("Leases/sqlite", "leases/s"), of("Leases/redis", "leases/s")), "2,000")
	row("A short job on opencode 2", job("ShortJob/opencode2"), "1.25 times bare `opencode run`")
	row("A short job on opencode 1", job("ShortJob/opencode1"), "the same")
	row("From a refusal to the next model's request, opencode 2 / 1",
		sprintf("%d / %d ms at worst", of("Failover/opencode2", "ms-at-worst"), of("Failover/opencode1", "ms-at-worst")), "2 s")
	row("Snapshot of 50,000 files", sprintf("%.2f s", us("Snapshot/take") / 1e6), "2 s")
	row("Supervisor through 1 GB each of worker and check output", sprintf("%d MB", of("SupervisorMemory", "peak-MB")), "50 MB")
	print "\n" cpu
}
