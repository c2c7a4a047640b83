package main

// A measure is a group of comparisons that -measures picks by name.
type measure struct {
	name, title string
	comparisons []comparison
}

func (m measure) String() string { return m.name }

// A comparison divides one reading by another, so that higher is better for oneloop.
// With no bottom, it shows the top alone.
type comparison struct {
	top, bottom reading
	atLeast     float64 // The target for the ratio. Zero means none.
	atMost      float64 // The target for the top itself. Zero means none.
}

// A reading is one metric of one trial.
type reading struct {
	trial
	metric metric
}

// A trial is one load on one fresh server. Comparisons that name the same trial share it.
type trial struct {
	server string
	load   *load
}

// A metric names a figure that a load yields, with its unit.
type metric string

const (
	pingP99      metric = "ping p99 (ms)"
	hashRate     metric = "hashes/s"
	requestRate  metric = "requests/s"
	downloadTime metric = "download (ms)"
	rowRate      metric = "rows/s"
	memoryGrowth metric = "peak growth (MiB)"
	memoryEach   metric = "memory each (KiB)"
	fanOutTime   metric = "fan-out (ms)"
)

var (
	blockingHash    = pingWhileHashing("blocking")
	nonblockingHash = pingWhileHashing("nonblocking")
	pipelinedJSON   = pipelined("/json")
	millionRows     = timeRows(1_000_000)
	rowsOut         = memoryOfRowsOut(10_000_000)
	rowsIn          = memoryOfRowsIn(10_000_000)
	tableExports    = pingWhileExporting(1_000_000)
	subscriptions   = fanOut(10_000)
)

var measures = []measure{
	{"freeze", "/ping while 8 clients hash: on the loop, against on workers", []comparison{
		{
			top:     reading{trial{subject, blockingHash}, pingP99},
			bottom:  reading{trial{subject, nonblockingHash}, pingP99},
			atLeast: 100,
		},
	}},
	{"hash", "/ping while 8 clients hash: against the peers", []comparison{
		lowerThan("fiber", nonblockingHash, pingP99, 40),
		higherThan("fiber", nonblockingHash, hashRate, 0.9),
		lowerThan("fastify", nonblockingHash, pingP99, 2),
		higherThan("fastify", nonblockingHash, hashRate, 0),
		lowerThan("fasthttp", nonblockingHash, pingP99, 0),
		lowerThan("nethttp", nonblockingHash, pingP99, 0),
	}},
	{"json", "/json from wrk: 64 connections, pipeline 16", []comparison{
		higherThan("fasthttp", pipelinedJSON, requestRate, 0.85),
		higherThan("fiber", pipelinedJSON, requestRate, 0),
		higherThan("nethttp", pipelinedJSON, requestRate, 0),
		higherThan("fastify", pipelinedJSON, requestRate, 0),
	}},
	{"ndjson", "1,000,000 generated rows to one client", []comparison{
		lowerThan("fasthttp", millionRows, downloadTime, 1.5),
		lowerThan("fastify", millionRows, downloadTime, 1.5),
	}},
	{"memory", "10,000,000 rows of NDJSON, out and in", []comparison{
		within(rowsOut, memoryGrowth, 32),
		within(rowsIn, memoryGrowth, 32),
	}},
	{"exports", "/ping while 4 clients export 1,000,000 SQLite rows", []comparison{
		within(tableExports, pingP99, 10),
		lowerThan("fasthttp", tableExports, pingP99, 0),
		higherThan("fasthttp", tableExports, rowRate, 0),
	}},
	{"events", "10,000 subscribers, who each get every event", []comparison{
		within(subscriptions, memoryEach, 0),
		within(subscriptions, fanOutTime, 0),
	}},
}

// within wants oneloop's figure to be at most limit.
func within(l *load, m metric, limit float64) comparison {
	return comparison{top: reading{trial{subject, l}, m}, atMost: limit}
}

// higherThan wants oneloop's figure to be at least factor times the peer's.
func higherThan(peer string, l *load, m metric, factor float64) comparison {
	return comparison{top: reading{trial{subject, l}, m}, bottom: reading{trial{peer, l}, m}, atLeast: factor}
}

// lowerThan wants the peer's figure to be at least factor times oneloop's.
func lowerThan(peer string, l *load, m metric, factor float64) comparison {
	return comparison{top: reading{trial{peer, l}, m}, bottom: reading{trial{subject, l}, m}, atLeast: factor}
}
