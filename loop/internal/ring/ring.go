// Package ring is the queue in which the loop keeps tasks and microtasks.
package ring

// A Queue is a first-in, first-out ring buffer that grows and shrinks with its load. The zero value is empty.
type Queue[T any] struct {
	ring       []T // its length is zero or a power of two
	head, size int
}

const smallestRing = 64

// Len returns the number of entries.
func (q *Queue[T]) Len() int { return q.size }

// At returns the entry that has i others ahead of it.
func (q *Queue[T]) At(i int) *T { return &q.ring[(q.head+i)&(len(q.ring)-1)] }

// Push adds v at the back.
func (q *Queue[T]) Push(v T) {
	if q.size == len(q.ring) {
		q.resize(max(smallestRing, 2*q.size))
	}
	*q.At(q.size) = v
	q.size++
}

// Pop removes the oldest entry, if there is one.
func (q *Queue[T]) Pop() (v T, ok bool) {
	if q.size == 0 {
		return v, false
	}
	v, *q.At(0) = *q.At(0), v
	q.head = (q.head + 1) & (len(q.ring) - 1)
	q.size--
	if len(q.ring) > smallestRing && q.size < len(q.ring)/8 {
		q.resize(len(q.ring) / 2)
	}
	return v, true
}

func (q *Queue[T]) resize(n int) {
	ring := make([]T, n)
	for i := range q.size {
		ring[i] = *q.At(i)
	}
	q.ring, q.head = ring, 0
}
