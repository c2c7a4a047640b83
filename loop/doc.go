// Package loop runs tasks one at a time, as Node.js does, so that the state
// they share needs no locks.
//
//	err := loop.Run(ctx, func(t *loop.Task) error {
//		answer := loop.Async(t, func(t *loop.Task) (int, error) {
//			return 42, loop.Sleep(t, time.Second) // other tasks run meanwhile
//		})
//		n, err := answer.Await(t)
//		fmt.Println(n)
//		return err
//	})
//
// # Vocabulary
//
// A task is a function that runs on its own goroutine, but only while it holds
// the loop's one baton. Code that holds the baton is "on the loop". A turn
// lasts from taking the baton until the task awaits or returns, and each turn
// happens before the next. A microtask is a reaction to a promise; microtasks
// all run before the next queued task does. A stall is a task that, with its
// microtasks, keeps the baton for too long.
//
// Only an await frees the loop. A sleep, a channel, a file or a long computation
// blocks every task, also inside [Async]; give such work to package
// [github.com/oneloop-go/oneloop/workers].
//
// A function marked "loop only" panics, before it changes anything, if the
// calling goroutine does not hold the baton. Other goroutines come in through
// [Loop.Do] and [Post].
//
// The loop itself does no I/O: its reports go to hooks on another goroutine.
//
// # An await is a gap
//
// Other tasks run during every await, so "check, await, then act" is still a
// race, and the race detector cannot see it. Act before the await, check again
// after it, or use a [Lock], a [Flight] or a [Cache].
//
// # Building on the loop
//
// [Scope], [Label], [Origin], [Offload], [Outlive], [ForWork], [Refused], [Resource], [MustHold], [Panicked],
// [TraceJob] and [Loop.Trace] are for servers, pools and tools. An application
// needs none of them.
//
// # Reading the source
//
// A file's prefix names its part. Start with Loop.next in baton.go, which is the whole
// scheduling rule.
//
//	loop*      the Loop: making, entering, draining and closing one
//	baton*     the scheduler: who runs next, and the goroutine behind each task
//	promise*   promises, awaiting, async functions, combinators and failures
//	timer*     Sleep, After, Every and their one queue
//	lifetime*  contexts and scopes: when work is cancelled, and when it runs on
//	helper*    built on the above: Lock, Flight, Cache, Loader, Emitter and Map
//	observe*   statistics, stall reports and traces, which never change what runs
package loop
