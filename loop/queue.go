package loop

// A queue is a first-in, first-out ring that grows and shrinks with its load.
type queue[T any] struct {
	ring       []T // its length is zero or a power of two
	head, size int
}

const smallestRing = 64

func (q *queue[T]) len() int { return q.size }

// at returns the entry that has i others ahead of it.
func (q *queue[T]) at(i int) *T { return &q.ring[(q.head+i)&(len(q.ring)-1)] }

func (q *queue[T]) push(v T) {
	if q.size == len(q.ring) {
		q.resize(max(smallestRing, 2*q.size))
	}
	*q.at(q.size) = v
	q.size++
}

func (q *queue[T]) pop() (v T, ok bool) {
	if q.size == 0 {
		return v, false
	}
	v, *q.at(0) = *q.at(0), v
	q.head = (q.head + 1) & (len(q.ring) - 1)
	q.size--
	if len(q.ring) > smallestRing && q.size < len(q.ring)/8 {
		q.resize(len(q.ring) / 2)
	}
	return v, true
}

func (q *queue[T]) resize(n int) {
	ring := make([]T, n)
	for i := range q.size {
		ring[i] = *q.at(i)
	}
	q.ring, q.head = ring, 0
}
