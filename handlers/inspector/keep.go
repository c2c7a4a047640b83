package inspector

// keep appends v, and drops the oldest entry if that makes more than limit.
func keep[T any](entries []T, v T, limit int) []T {
	if len(entries) >= limit {
		clear(entries[:1])
		entries = entries[1:]
	}
	return append(entries, v)
}
