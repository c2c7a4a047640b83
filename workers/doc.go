// Package workers runs blocking and heavy work off the loop, on bounded pools, and
// hands the result back as a promise.
//
//	sum, err := workers.CPU(c, func(context.Context) ([32]byte, error) {
//		return sha256.Sum256(data), nil
//	}).Await(c) // other tasks run meanwhile
//
// A job is a function that a pool runs. It is not on the loop, so it must not touch
// anything that loop code may touch meanwhile: give it what it needs, and take back
// what it returns. Start it on the loop: a function here that returns a promise
// panics anywhere else.
//
// [CPU] and [IO] run any function. There are ready-made jobs for files ([ReadFile]),
// passwords ([HashPassword]), compression ([Gzip]), JSON ([DecodeJSON]), HTTP ([Fetch])
// and SQL ([QueryOne], [Exec], [Tx]). Packages sqlite and postgres open a database.
//
// Each loop has a CPU pool, about as wide as the machine, and a much wider I/O pool,
// so that slow disks and upstreams never starve hashing, nor the reverse. [NewPool]
// makes others. Closing the loop closes them all.
//
// Cancelling removes a queued job and cancels a running job's context. A job that
// ran gives its real result. A panic fails only its own job.
package workers
