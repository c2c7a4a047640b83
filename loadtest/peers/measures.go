package main

// A measure is a group of comparisons that -measures picks by name.
type measure struct {
	name, title string
	comparisons []comparison
}

func (m measure) String() string { return m.name }

// A comparison divides one reading by another, so that higher is better for oneloop.
type comparison struct {
	top, bottom reading
	atLeast     float64 // The target. Zero means none.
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
	pingP99     metric = "ping p99 (ms)"
	hashRate    metric = "hashes/s"
	requestRate metric = "requests/s"
)

var (
	blockingHash    = pingWhileHashing("blocking")
	nonblockingHash = pingWhileHashing("nonblocking")
	pipelinedJSON   = pipelined("/json")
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
}

// higherThan wants oneloop's figure to be at least factor times the peer's.
func higherThan(peer string, l *load, m metric, factor float64) comparison {
	return comparison{reading{trial{subject, l}, m}, reading{trial{peer, l}, m}, factor}
}

// lowerThan wants the peer's figure to be at least factor times oneloop's.
func lowerThan(peer string, l *load, m metric, factor float64) comparison {
	return comparison{reading{trial{peer, l}, m}, reading{trial{subject, l}, m}, factor}
}
